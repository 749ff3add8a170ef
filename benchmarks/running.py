"""What the detection benchmarks share: test audio, timed commands and the corpus's scorer."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import av
import numpy as np
from platformdirs import user_cache_path

from detection.audio.decode import read_audio
from detection.core.events import SAMPLE_RATE

HOUR = 3600


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    # Models then come from the same folder as the command's.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aedweb.settings")
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    cache = user_cache_path("aedweb") / "benchmarks"
    arguments.add_argument("--cache", type=Path, default=cache, help="for test audio and peers")
    return arguments


def dev_files(corpus: Path) -> list[Path]:
    if not (corpus / "recordings.csv").exists():
        sys.exit(f"There is no corpus at {corpus}. Name one with --corpus.")
    with (corpus / "recordings.csv").open(encoding="utf-8") as file:
        recordings = [corpus / row["file"] for row in csv.DictReader(file) if row["split"] == "dev"]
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


# A child's peak memory starts at its parent's, so a small process stands between the two.
_TIMER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


def timed(command: Sequence[str | Path], **variables: str) -> Cost:
    """The whole process is counted, with its start-up."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _TIMER, *command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-3000:]}")
    cpu_seconds, peak = map(float, done.stdout.split())
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, cpu_seconds, megabytes)


def analyze(files: Sequence[Path], out: Path, *options: str) -> list[str | Path]:
    return [sys.executable, "-m", "aedweb", "analyze", *files, "--out", out, *options]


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
