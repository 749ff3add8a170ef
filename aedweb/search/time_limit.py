"""Stops a search after a second, even in the middle of an SQL statement."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db import OperationalError, connection, transaction

from aedweb.common.errors import Refusal
from aedweb.common.throttle import Check

SECONDS = 1.0
TOO_SLOW = (
    "This search takes too long to give a whole answer. "
    "Use fewer or rarer words, or choose a show or dates."
)
_AGAIN_SECONDS = 0.05


class OutOfTime(Refusal):
    """Whoever catches it must say that the result is partial. Otherwise the request is refused."""


@contextmanager
def time_limit() -> Iterator[Check]:
    """For work that only reads. When time is up, any SQL and the check raise `OutOfTime`."""
    deadline, finished = time.monotonic() + SECONDS, threading.Event()

    def check() -> None:
        if time.monotonic() >= deadline:
            raise OutOfTime(TOO_SLOW, 503)

    def checked(execute: Callable[..., Any], *arguments: Any) -> Any:
        check()
        return execute(*arguments)

    connection.ensure_connection()
    driver = connection.connection
    interrupt = driver.interrupt if connection.vendor == "sqlite" else driver.cancel_safe

    def watch() -> None:
        # Repeatedly, since a database ignores an interrupt that comes just before a statement.
        while not finished.wait(max(deadline - time.monotonic(), _AGAIN_SECONDS)):
            interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    # On PostgreSQL, an interrupted statement would spoil the caller's transaction.
    savepoint = transaction.atomic() if connection.in_atomic_block else nullcontext()
    with savepoint, connection.execute_wrapper(checked):
        watcher.start()
        try:
            yield check
        except OperationalError:
            check()
            raise
        finally:
            finished.set()
            watcher.join()
