"""What the benchmarks share: options, the corpus and audio made from it, timers and tables."""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

import av
import numpy as np
from platformdirs import user_cache_path

from detection.core.events import SAMPLE_RATE
from recipes.files import read_audio

HOUR = 3600
AEDWEB = (sys.executable, "-m", "aedweb")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    cache = user_cache_path("aedweb") / "benchmarks"
    arguments.add_argument("--cache", type=Path, default=cache, help="for what is made only once")
    return arguments


def parse_with_cases(parser: argparse.ArgumentParser, names: Collection[str]) -> argparse.Namespace:
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(names)}; by default all")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.cases if name not in names]:
        parser.error(f"There is no case {unknown[0]}. Choose from {', '.join(names)}.")
    options.cases = options.cases or list(names)
    return options


def run_cases(
    parser: argparse.ArgumentParser, cases: Mapping[str, Callable[[argparse.Namespace], None]]
) -> None:
    options = parse_with_cases(parser, cases)
    for name in options.cases:
        cases[name](options)


def read_rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t" if table.suffix == ".tsv" else ","))


def listed(corpus: Path, kind: str) -> list[dict[str, str]]:
    """The corpus's rows about its "clips", "recordings" or "broadcasts"."""
    if not (table := corpus / f"{kind}.csv").exists():
        sys.exit(f"There is no corpus at {corpus}. Name one with --corpus.")
    return read_rows(table)


def dev_files(corpus: Path) -> list[Path]:
    recordings = [corpus / x["file"] for x in listed(corpus, "recordings") if x["split"] == "dev"]
    return [*sorted(corpus.glob("programmes/*.opus")), *recordings]


def programmes(corpus: Path) -> list[Path]:
    return [file for file in dev_files(corpus) if file.parent.name == "programmes"]


def long_file(corpus: Path, cache: Path, seconds: int, suffix: str) -> Path:
    """The dev files end to end, repeated to length: 16 kHz WAV, or MP3 as a podcast has it."""

    def blocks() -> Iterator[np.ndarray]:
        left = seconds * SAMPLE_RATE
        for samples in cycle(map(read_audio, dev_files(corpus))):
            yield samples[:left]
            if (left := left - len(samples)) <= 0:
                return

    path = cache / f"{seconds}s{suffix}"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_stem("unfinished")
        if suffix == ".wav":
            write_wav(unfinished, blocks())
        else:
            write_mp3(unfinished, blocks(), bit_rate=128_000, layout="stereo")
        unfinished.replace(path)
    return path


def converted(
    files: Sequence[Path], folder: Path, suffix: str, write: Callable[[Path, np.ndarray], None]
) -> list[Path]:
    """A copy of each file as `write` makes it, which is kept for the next run."""
    copies = [folder / (file.stem + suffix) for file in files]
    if not (folder / "converted").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file, copy in zip(files, copies, strict=True):
            write(copy, read_audio(file))
        (folder / "converted").touch()
    return copies


def write_wav(path: Path, blocks: Iterable[np.ndarray], rate: int = SAMPLE_RATE) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for block in blocks:
            file.writeframes(np.round(block.clip(-1, 1) * 32767).astype("<i2").tobytes())


def write_mp3(path: Path, blocks: Iterable[np.ndarray], *, bit_rate: int, layout: str) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libmp3lame", 44_100, layout=layout)
        stream.bit_rate = bit_rate
        for block in blocks:
            frame = av.AudioFrame.from_ndarray(block[None], format="fltp", layout="mono")
            frame.sample_rate = SAMPLE_RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def clocked(
    work: Callable[[], Result], clock: Callable[[], float] = time.process_time
) -> tuple[Result, float]:
    """What `work` returns, and the seconds that it takes: by default, this process's CPU time."""
    started = clock()
    return work(), clock() - started


# A child's peak memory starts at its parent's, so a small process stands between the two.
_TIMER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


def timed(command: Sequence[str | Path]) -> Cost:
    """The whole process is counted, with its start-up."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _TIMER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-3000:]}")
    cpu_seconds, peak = map(float, done.stdout.split())
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, cpu_seconds, megabytes)


def analyze(files: Sequence[Path], out: Path, *options: str) -> list[str | Path]:
    return [*AEDWEB, "analyze", *files, "--out", out, *options]


@contextmanager
def started(*arguments: str, env: Mapping[str, str] | None = None) -> Iterator[subprocess.Popen]:
    """An `aedweb` command that runs until the block ends."""
    command = [*AEDWEB, *arguments]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def address_of(server: subprocess.Popen) -> str:
    """Waits until `aedweb serve` listens."""
    for line in server.stdout or ():
        if found := re.search(r"http://[\d.:]+", line):
            return found[0]
    sys.exit("The server did not start.")


def scored(corpus: Path, command_for: Callable[[Path], Sequence[str | Path]]) -> dict[str, Any]:
    """The corpus's figures for the command that `command_for(folder)` gives."""
    with tempfile.TemporaryDirectory() as folder:
        timed(command_for(Path(folder)))
        scorer = [sys.executable, str(corpus / "score.py"), folder, "--json"]
        return dict(json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """In Markdown, as the docs hold it. The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("|", " | ".join(cells), "|")
    print(flush=True)
