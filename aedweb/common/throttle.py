"""Keeps pages quick: heavy requests take turns, and a search stops after a second."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from multiprocessing.connection import Connection
from threading import Semaphore
from typing import Any, TypeVar, cast

from django.db import OperationalError, connection, transaction
from django.http import HttpRequest, HttpResponseBase

from aedweb.common.errors import Refusal

LONG_SECONDS = 300
LARGE_BYTES = 2**20
BUSY = "The server is busy with other large files. Try again in a moment."
_STOPPED = "The work was stopped, perhaps because the server ran out of memory. Try again."
_LOOK_SECONDS = 0.2
_NICENESS = 5

Check = Callable[[], None]
Result = TypeVar("Result")
SEARCH_SECONDS = 1.0
TOO_SLOW = (
    "This search takes too long to give a whole answer. "
    "Use fewer or rarer words, or choose a show or dates."
)
_AGAIN_SECONDS = 0.05


class _Queue:
    """`places` counts those being served too."""

    def __init__(self, served: int, places: int) -> None:
        self.places = places
        self._free_places, self._servers = Semaphore(places), Semaphore(served)

    @contextmanager
    def turn(self, request: HttpRequest) -> Iterator[Check]:
        def check() -> None:
            if request.META.get("waitress.client_disconnected", lambda: False)():
                raise Refusal(BUSY, 429)

        if not self._free_places.acquire(blocking=False):
            raise Refusal(BUSY, 429)
        with ExitStack() as held:
            held.callback(self._free_places.release)
            while not self._servers.acquire(timeout=_LOOK_SECONDS):
                check()
                if not connection.in_atomic_block:
                    connection.close()
            held.callback(self._servers.release)
            yield check


# Apart, so that a producer's clip never waits behind an hour-long one.
_SHORT, _LONG = _Queue(served=2, places=24), _Queue(served=1, places=8)
# The server has this many threads besides those for pages.
HEAVY_THREADS = _SHORT.places + _LONG.places


def throttle(
    request: HttpRequest, seconds: float, work: Callable[[Check], HttpResponseBase]
) -> HttpResponseBase:
    """Answer with `work` on `seconds` of media. Its check raises once the client has gone."""
    with (_LONG if seconds > LONG_SECONDS else _SHORT).turn(request) as check:
        return work(check)


def throttle_if_large(request: HttpRequest, size: int | None) -> AbstractContextManager[object]:
    """A turn for a table of `size` bytes. Its rows take many times that in memory."""
    return _SHORT.turn(request) if (size or 0) > LARGE_BYTES else nullcontext()


def run_in_child(work: Callable[[], Result], check: Check = lambda: None) -> Result:
    """Works in a process of its own, where it does not hold the interpreter that pages need.

    `work` and its result must pickle. Its errors are raised here; it dies if `check` raises.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    # Not as an argument: `start` would wait for ever to hand a large one to a child that has died.
    process = context.Process(target=_report, args=(theirs,), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            ours.send(work)
            while not ours.poll(_LOOK_SECONDS):
                check()
            result, error = ours.recv()
        except (EOFError, OSError) as lost:
            raise Refusal(_STOPPED, 503) from lost
        finally:
            process.kill()
            process.join()
    if error:
        raise error
    return cast(Result, result)


def _report(parent: Connection) -> None:
    os.nice(_NICENESS)
    try:
        parent.send((parent.recv()(), None))
    except MemoryError:
        parent.send((None, Refusal(_STOPPED, 503)))
    except Exception as error:
        parent.send((None, error))


class OutOfTime(Refusal):
    """Whoever catches it must say that the result is partial. Otherwise the request is refused."""


@contextmanager
def time_limit() -> Iterator[Check]:
    """For work that only reads. When time is up, any SQL and the check raise `OutOfTime`."""
    deadline, finished = time.monotonic() + SEARCH_SECONDS, threading.Event()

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
