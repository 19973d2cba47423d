"""Running an angry command as a shell would."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from tempfile import TemporaryFile


def in_a_shell(arguments: Sequence[object]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    with TemporaryFile("w+") as errors:
        command, start = [sys.executable, "-m", "angry", *map(str, arguments)], time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            errors.seek(0)
            raise SystemExit(errors.read() or f"angry {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
