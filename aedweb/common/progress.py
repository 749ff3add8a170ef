"""Progress on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from detection.core.runtime import Progress

_LAYOUT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bars(subject: str = "") -> Iterator[Callable[[str], Progress]]:
    """Gives a callback for each stage. Its bar appears once the stage has taken a moment."""
    interval = 0.1 if sys.stderr.isatty() else 5
    bars: dict[str, tqdm] = {}

    def stage(name: str) -> Progress:
        def show(fraction: float) -> None:
            if name not in bars:
                shown.close()
                bars.clear()
                title = f"{subject}: {name.lower()}" if subject else name
                bar = tqdm(None, title, 1.0, bar_format=_LAYOUT, delay=0.01, mininterval=interval)
                bars[name] = shown.enter_context(bar)
            bars[name].update(fraction - bars[name].n)

        return show

    with ExitStack() as shown:
        yield stage
