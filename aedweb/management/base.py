"""What the commands share: how they report errors, go through files and show progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError
from tqdm import tqdm

from aedweb.common.outputs import output_names
from detection.core.errors import DetectionError
from detection.core.runtime import Progress

_LAYOUT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"


class AedwebCommand(BaseCommand):
    """Starts without Django's slow checks, and gives bad input its cause, not a traceback."""

    requires_system_checks: Any = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (DetectionError, OSError, OperationalError) as error:
            raise CommandError(error) from error

    def warn(self, text: str) -> None:
        self.stderr.write(text, self.style.WARNING)

    def for_each_file(self, paths: list[Path], work: Callable[[Path, str], None]) -> None:
        """Calls `work(path, output name)`. A bad file is reported, and the rest still run."""
        failures = 0
        for path, name in output_names(paths).items():
            try:
                work(path, name)
            except (DetectionError, OSError) as error:
                self.stderr.write(f"{path}: {error}")
                failures += 1
        if failures:
            raise CommandError(f"{failures} of {len(paths)} files failed.")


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
