"""Runs contenders in processes of their own that take turns, so that all meet the same drift in the machine's speed."""

import multiprocessing
import os
from collections.abc import Callable, Mapping
from typing import Any

_referee: Any = None


def give_way() -> None:
    """Waits until every other contender has had a turn."""
    if _referee is not None:
        _referee.send(None)
        _referee.recv()


def _contend(referee: Any, job: Callable[[], Any]) -> None:
    global _referee
    _referee = referee
    referee.recv()
    referee.send(job())


def take_turns(jobs: Mapping[str, Callable[[], Any]], environments: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    """Each job's result, which must not be ``None``."""
    context, running, results = multiprocessing.get_context("spawn"), {}, {}
    for name, job in jobs.items():
        os.environ.update(environments[name])
        line, other_end = context.Pipe()
        running[name] = line, context.Process(target=_contend, args=(other_end, job), daemon=True)
        running[name][1].start()
        other_end.close()  # so that a crash ends the wait below
    while running:
        for name, (line, process) in list(running.items()):
            line.send("go")
            if (result := line.recv()) is not None:
                results[name] = result
                process.join()
                del running[name]
    return results
