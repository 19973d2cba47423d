"""Notes for the person running a job. They go to standard error, so results can be piped."""

import logging
import sys


class _StandardError(logging.Handler):
    # StreamHandler would keep the stream of import time, bypassing progress bars and notebooks.
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


log = logging.getLogger("angry")
log.setLevel(logging.INFO)
log.addHandler(_StandardError())
log.propagate = False
