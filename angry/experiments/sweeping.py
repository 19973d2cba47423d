"""Running a sweep's trials, with no server. The folder is the only state, so a sweep can be killed at any time."""

import os
import queue
import shlex
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from angry.core.errors import AngryError
from angry.core.log import log
from angry.core.paths import is_run
from angry.experiments.sweep_files import Trial


def shard(trials: Sequence[Trial], part: str) -> Sequence[Trial]:
    """``i/n``. Parts ``0`` and ``n`` are the same, so an array may count from 0 or from 1."""
    index, _, parts = part.partition("/")
    if not (index.isdecimal() and parts.isdecimal() and int(index) <= int(parts) > 0):
        raise AngryError(f'--shard takes i/n, such as 0/4, with i no larger than n; not "{part}".')
    return trials[int(index) % int(parts) :: int(parts)]


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")]
    import torch

    return [str(gpu) for gpu in range(torch.cuda.device_count())]


class Sweep:
    """Each trial gets the folder ``NAME`` and the file ``NAME.log``, and ``NAME.failed`` if it fails."""

    def __init__(self, folder: Path, trials: Sequence[Trial], environment: Mapping[str, str]) -> None:
        self.folder, self.environment = folder, environment
        # A run keeps its name when the sweep grows, and its label would now be longer.
        labels = {file.stem.rpartition("-")[2]: file.stem.rpartition("-")[0] for file in folder.glob("*.log")}
        self.trials = [replace(trial, label=labels.get(trial.digest, trial.label)) for trial in trials]
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopping, self._starting = False, threading.Lock()

    def state(self, trial: Trial) -> str:
        if (self.folder / trial.name / "metrics.json").is_file():
            return "finished"
        if (self.folder / f"{trial.name}.failed").is_file():
            return "failed"
        return "interrupted" if (self.folder / f"{trial.name}.log").is_file() else "new"

    def command(self, trial: Trial) -> list[str]:
        resume = ["--resume"] if is_run(self.folder / trial.name) else []
        return [*trial.command, f"--out={self.folder / trial.name}", *resume]

    def describe(self) -> None:
        actions = {"finished": "skip", "failed": "retry", "interrupted": "resume", "new": "run"}
        for trial in self.trials:
            print(f"{actions[self.state(trial)]:7}{shlex.join(self.command(trial))}")

    def run(self, devices: Sequence[str]) -> list[Trial]:
        """Runs one trial at a time on each of ``devices``, or on the CPU. Returns those that failed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        waiting = [trial for trial in self.trials if self.state(trial) != "finished"]
        log.info("%d runs, of which %d are finished already.", len(self.trials), len(self.trials) - len(waiting))
        free: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        for device in devices or [None]:  # type: ignore[list-item]
            free.put(device)

        def work(number: int, trial: Trial) -> None:
            device = free.get()
            try:
                self._run(trial, device, f"[{number}/{len(waiting)}] {trial.name}")
            finally:
                free.put(device)

        pool = ThreadPoolExecutor(max(1, len(devices)))
        try:
            list(pool.map(work, range(1, len(waiting) + 1), waiting))
        finally:
            with self._starting:
                self._stopping = True
            for child in self._children:
                child.terminate()
            pool.shutdown(cancel_futures=True)
        return [trial for trial in self.trials if self.state(trial) != "finished"]

    def _run(self, trial: Trial, device: str | None, title: str) -> None:
        record, failure = (self.folder / f"{trial.name}.{kind}" for kind in ("log", "failed"))
        environment = {**self.environment, **({} if device is None else {"CUDA_VISIBLE_DEVICES": device})}
        with record.open("ab") as output:
            self._wait_for_others(output, title)
            with self._starting:
                if self._stopping or self.state(trial) == "finished":
                    return
                log.info("%s: started%s", title, "" if device is None else f" on GPU {device}")
                failure.unlink(missing_ok=True)
                child = subprocess.Popen(
                    self.command(trial), stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
                )
                self._children.append(child)
            status = child.wait()
        if self.state(trial) == "finished":
            log.info("%s: finished", title)
        elif not self._stopping:
            lines = record.read_text("utf-8", "replace").strip().splitlines()[-20:]
            failure.write_text("\n".join([f"Exit status {status}", *lines, ""]), encoding="utf-8")
            cause = next((line for line in reversed(lines) if "rror" in line), f"exit status {status}")
            log.warning("%s: failed (%s). See %s", title, cause, record)

    def _wait_for_others(self, output: IO[bytes], title: str) -> None:
        """The child inherits this lock, so a run that outlives a killed sweep is waited for, not started twice."""
        if sys.platform == "win32":
            return
        import fcntl

        told = False
        while not self._stopping:
            with suppress(OSError):  # some cluster file systems have no locks
                try:
                    fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if not told:
                        log.info("%s: waiting for the process that is still running it", title)
                    told = True
                    threading.Event().wait(0.2)
                    continue
            return
