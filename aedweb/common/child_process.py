"""Work in a process of its own, where it does not hold the interpreter that pages need."""

import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

Result = TypeVar("Result")

_LOOK_SECONDS = 0.2
_NICENESS = 5


def run_in_child(work: Callable[[], Result], check: Callable[[], None] = lambda: None) -> Result:
    """`work` and its result must pickle. Its errors are raised here; it dies if `check` raises."""
    context = multiprocessing.get_context("spawn")
    outcome, reporter = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(work, reporter), daemon=True)
    with outcome:
        with reporter:
            process.start()
        try:
            while not outcome.poll(_LOOK_SECONDS):
                check()
            result, error = outcome.recv()
            if error:
                raise error
            return cast(Result, result)
        finally:
            process.kill()
            process.join()


def _report(work: Callable[[], object], reporter: Connection) -> None:
    os.nice(_NICENESS)
    try:
        reporter.send((work(), None))
    except Exception as error:
        reporter.send((None, error))
