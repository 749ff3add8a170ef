"""The default engine on real broadcasts and lone clips, as the corpus's `facts.py` scores them.

Then whether each broadcast gives the same labels as the Opus file and as a 64 kbit/s MP3.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import running
from detection.audio.decode import read_audio
from detection.core.events import SPEECH, Span, merge_spans, subtract_spans, total_seconds

Rows = list[dict[str, str]]


def mp3_copies(files: list[Path], folder: Path) -> list[Path]:
    copies = [folder / f"{file.stem}.mp3" for file in files]
    if not (folder / "converted").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file, copy in zip(files, copies, strict=True):
            running.write_mp3(copy, [read_audio(file)], bit_rate=64_000, layout="mono")
        (folder / "converted").touch()
    return copies


def detections(folder: str, file: Path) -> Rows:
    with Path(folder, f"{file.stem}.tsv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def spans(rows: Rows, label: str) -> list[Span]:
    labelled = (row for row in rows if row["event_label"] == label)
    return merge_spans(Span(float(row["onset"]), float(row["offset"])) for row in labelled)


def print_agreement(pairs: list[tuple[Rows, Rows]]) -> None:
    table = [["", "seconds in either", "seconds in only one", "most in one file"]]
    for label in sorted({row["event_label"] for a, b in pairs for row in a + b}):
        sides = [(spans(a, label), spans(b, label)) for a, b in pairs]
        either = sum(total_seconds(merge_spans(a + b)) for a, b in sides)
        apart = [total_seconds(subtract_spans(a, b) + subtract_spans(b, a)) for a, b in sides]
        table.append([label, *(f"{x:.0f}" for x in (either, sum(apart), max(apart)))])
    running.print_table(table)
    counts = [
        {len({x["speaker"] for x in rows if x["event_label"] == SPEECH}) for rows in pair}
        for pair in pairs
    ]
    print(f"The same number of speakers in {sum(len(x) == 1 for x in counts)} of {len(pairs)}.")


def main() -> None:
    options = running.parser(__doc__).parse_args()
    facts = [sys.executable, str(options.corpus / "facts.py")]
    files = list(map(Path, subprocess.check_output([*facts, "--list"], text=True).splitlines()))
    broadcasts = [file for file in files if file.parent.name == "broadcasts"]
    copies = mp3_copies(broadcasts, options.cache / "broadcasts")
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        running.timed(running.analyze(files, Path(first)))
        subprocess.run([*facts, first], check=True)
        running.timed(running.analyze(copies, Path(second)))
        print_agreement([(detections(first, x), detections(second, x)) for x in broadcasts])


if __name__ == "__main__":
    main()
