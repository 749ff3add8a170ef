"""Bounded-memory helpers for streams of arrays."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(blocks: Iterable[np.ndarray], depth: int = 8) -> Generator[np.ndarray, None, None]:
    """The same blocks, produced on another thread while the caller works."""
    source = iter(blocks)
    pool = ThreadPoolExecutor(1)
    try:
        waiting = deque(pool.submit(next, source, None) for _ in range(depth))
        while (block := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(next, source, None))
            yield block
    finally:
        pool.shutdown(cancel_futures=True)
        if isinstance(source, Generator):
            source.close()


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, spare: int = 0
) -> Iterator[Result]:
    """Like `Executor.map`, which would read all the items at once. `spare` reads further."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads + spare:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def windows(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """The stream cut into arrays of `size` rows; only the last may be shorter."""
    return (window for window, _ in windows_in_context(blocks, size, 0))


def windows_in_context(
    blocks: Iterable[np.ndarray], size: int, context: int
) -> Iterator[tuple[np.ndarray, slice]]:
    """Each window with up to `context` rows on both sides, and where in that array it lies."""
    held: list[np.ndarray] = []
    length = before = 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length >= before + size + context:
            joined = held[0] if len(held) == 1 else np.concatenate(held)
            yield joined[: before + size + context], slice(before, before + size)
            dropped = max(0, before + size - context)
            held, length, before = [joined[dropped:]], length - dropped, before + size - dropped
    while length > before:
        yield np.concatenate(held), slice(before, min(before + size, length))
        before += size
