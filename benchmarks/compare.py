"""Our engines beside their peers on the same files: accuracy, speed and peak memory.

Then the default engine on the same audio made quieter, telephone-band and low-rate MP3.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from benchmarks import harness, peers
from detection.core.events import SAMPLE_RATE
from detection.engines import DEFAULT_ENGINE, ENGINES
from recipes.mixing.effects import band_limit

Figures = dict[str, Any]
CONDITIONS: dict[str, Callable[[Path, np.ndarray], None]] = {
    "clean": lambda path, samples: harness.write_wav(path, [samples]),
    "20 dB quieter": lambda path, samples: harness.write_wav(path, [samples / 10]),
    "telephone": lambda path, samples: harness.write_wav(
        path, [soxr.resample(band_limit(samples, 300, 3400), SAMPLE_RATE, 8000)], 8000
    ),
    "48 kbit MP3": lambda path, samples: harness.write_mp3(
        path, [samples], bit_rate=48_000, layout="mono"
    ),
}


def command(
    system: str, cache: Path, files: Sequence[Path], out: Path, *options: str
) -> list[str | Path]:
    if system in peers.PEERS:
        return peers.peer_command(system, cache, files, out)
    return harness.analyze(files, out, "--engine", system, *options)


def print_figures(columns: dict[str, Figures], wanted: Callable[[str, str], bool]) -> None:
    rows = [["", *columns]]
    for part in ("programmes", "recordings"):
        for label, values in next(iter(columns.values()))[part].items():
            for name in (name for name in values if wanted(label, name)):
                cells = [str(figures[part][label][name]) for figures in columns.values()]
                rows.append([f"{part}: {label} {name}", *cells])
    harness.print_table(rows)


def print_speeds(costs: dict[str, harness.Cost], seconds: int) -> None:
    ours = costs[DEFAULT_ENGINE].cpu_seconds if DEFAULT_ENGINE in costs else float("nan")
    rows = {
        "audio seconds per CPU second": lambda cost: f"{seconds / cost.cpu_seconds:.0f}",
        f"CPU time, {DEFAULT_ENGINE} = 1": lambda cost: f"{cost.cpu_seconds / ours:.1f}",
        "seconds": lambda cost: f"{cost.seconds:.1f}",
        "peak MB": lambda cost: f"{cost.megabytes:.0f}",
    }
    cells = [[title, *map(cell, costs.values())] for title, cell in rows.items()]
    harness.print_table([[f"{seconds} s of 16 kHz WAV", *costs], *cells])


def main() -> None:
    parser = harness.parser(__doc__)
    everything = [*ENGINES, *peers.PEERS]
    parser.add_argument("--systems", nargs="+", choices=everything, default=everything)
    parser.add_argument("--seconds", type=int, default=harness.HOUR, help="of the timed file")
    parser.add_argument("--speed-only", action="store_true", help="skip the accuracy")
    options = parser.parse_args()
    corpus, cache, systems = options.corpus, options.cache, options.systems

    def accuracy(system: str, condition: str) -> Figures:
        suffix, write = ".mp3" if "MP3" in condition else ".wav", CONDITIONS[condition]
        files = harness.converted(harness.dev_files(corpus), cache / condition, suffix, write)
        return harness.scored(corpus, partial(command, system, cache, files))

    def cost(system: str, seconds: int) -> harness.Cost:
        file = harness.long_file(corpus, cache, seconds, ".wav")
        with tempfile.TemporaryDirectory() as out:
            return harness.timed(command(system, cache, [file], Path(out), "--no-transcript"))

    for system in systems:
        if system in peers.PEERS:
            peers.install(system, cache)
        # So that no download or first start is timed.
        cost(system, 10)
    print_speeds({system: cost(system, options.seconds) for system in systems}, options.seconds)
    if options.speed_only:
        return
    figures = {system: accuracy(system, "clean") for system in systems}
    print_figures(figures, lambda label, name: True)
    if DEFAULT_ENGINE in systems:
        changed = {name: accuracy(DEFAULT_ENGINE, name) for name in list(CONDITIONS)[1:]}
        print_figures(
            {"clean": figures[DEFAULT_ENGINE], **changed},
            lambda label, name: label in ("speech", "music", "laughter") and name == "segment_f1",
        )


if __name__ == "__main__":
    main()
