"""Work in a process of its own, where it does not hold the interpreter that pages need."""

import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection

_LOOK_SECONDS = 0.2
_NICENESS = 5


def run_in_child(work: Callable[[], object], check: Callable[[], None]) -> None:
    """`work` must pickle. What it raises is raised here, and it is killed if `check` raises."""
    context = multiprocessing.get_context("spawn")
    outcome, reporter = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(work, reporter), daemon=True)
    with outcome:
        with reporter:
            process.start()
        try:
            while not outcome.poll(_LOOK_SECONDS):
                check()
            if error := outcome.recv():
                raise error
        finally:
            process.kill()
            process.join()


def _report(work: Callable[[], object], reporter: Connection) -> None:
    os.nice(_NICENESS)
    try:
        work()
    except Exception as error:
        reporter.send(error)
    else:
        reporter.send(None)
