"""Times `aedweb evaluate`, start-up and reading included, on many events in several layouts."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

TARGET_SECONDS = 5.0
LABELS = ("speech", "music", "laughter", "applause")
Row = tuple[str, float, float, str, str]
Layout = Callable[[int, random.Random], Row]


def _scattered(seconds: float, longest: float) -> Layout:
    return lambda _, draw: ("", draw.uniform(0, seconds), draw.uniform(0.1, longest), "music", "")


# Each gives the recording, start, length, label and speaker of the event with an index.
LAYOUTS: dict[str, Layout] = {
    "one after another": lambda i, draw: ("", 2 * i + draw.random() / 3, 1.2, LABELS[i % 4], ""),
    "speaker turns": lambda i, draw: ("", 2 * i + draw.random(), 1.5, "speech", f"S{i % 20}"),
    "500 labels": lambda i, draw: ("", i / 10 + draw.random() / 3, 5, f"sound{i % 500}", ""),
    "ten a recording": lambda i, draw: (f"{i // 10}.wav", 9 * draw.random(), 1, LABELS[i % 4], ""),
    "all the same": lambda i, draw: ("", 1, 1, "music", ""),
    "nested": lambda i, draw: ("", i / 100 + draw.random() / 9, 2000 - i / 50, "music", ""),
    "short, in an hour": _scattered(3600, 5),
    "long, in an hour": _scattered(3600, 3600),
    "short, in ten minutes": _scattered(600, 5),
    "short, in a second": _scattered(1, 5),
    "short, in a minute": _scattered(60, 5),
}


def write_events(path: Path, layout: Layout, count: int, seed: int) -> None:
    draw = random.Random(seed)
    lines = ["filename\tonset\toffset\tevent_label\tspeaker"]
    for index in range(count):
        recording, start, length, label, speaker = layout(index, draw)
        lines.append(
            f"{recording or 'one.wav'}\t{start:.3f}\t{start + length:.3f}\t{label}\t{speaker}"
        )
    path.write_text("\n".join(lines))


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def time_layout(layout: Layout, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("truth.tsv", "found.tsv")]
        for seed, path in enumerate(paths):
            write_events(path, layout, count, seed)
        command = [sys.executable, "-m", "aedweb", "evaluate", *map(str, paths), "--json"]
        command += ["--unit", "s"]
        started = _children_cpu()
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        seconds = _children_cpu() - started
    scored = json.loads(output)["collar"]["overall"]
    if (scored["truth"], scored["found"]) != (count, count):
        sys.exit(f"Not all events were scored: {scored}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=50_000, help="on each side")
    count = parser.parse_args().events
    for name, layout in LAYOUTS.items():
        seconds = time_layout(layout, count)
        verdict = "within" if seconds < TARGET_SECONDS else "OVER"
        print(f"{name:24}{seconds:6.2f} CPU s  {verdict} {TARGET_SECONDS:g} s", flush=True)


if __name__ == "__main__":
    main()
