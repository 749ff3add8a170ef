"""What the default engine finds in real broadcasts, talk programmes and talk over music."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import detection
from benchmarks import harness
from detection.core.events import (
    REACTIONS,
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    Span,
    merge_spans,
    subtract_spans,
    total_seconds,
)
from recipes.files import read_audio

Rows = list[dict[str, str]]
BEST_HOT_SPOTS, REACTION_TOLERANCE = 5, 1.5
STRETCHES, STRETCH_SAMPLES = 120, 10 * SAMPLE_RATE
BED_DECIBELS = -20, -6
SHARE_OF_TALK = 0.9


def write_small_mp3(path: Path, samples: np.ndarray) -> None:
    harness.write_mp3(path, [samples], bit_rate=64_000, layout="mono")


def detections(folder: str, file: Path) -> Rows:
    return harness.read_rows(Path(folder, f"{file.stem}.tsv"))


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
    harness.print_table(table)
    counts = [
        {len({x["speaker"] for x in rows if x["event_label"] == SPEECH}) for rows in pair}
        for pair in pairs
    ]
    print(f"The same number of speakers in {sum(len(x) == 1 for x in counts)} of {len(pairs)}.")


def broadcasts(options: Namespace) -> None:
    """Real broadcasts and lone clips, as the corpus's `facts.py` scores them.

    Then whether each broadcast gives the same labels as the Opus file and as a 64 kbit/s MP3.
    """
    facts = [sys.executable, str(options.corpus / "facts.py")]
    files = list(map(Path, subprocess.check_output([*facts, "--list"], text=True).splitlines()))
    shows = [file for file in files if file.parent.name == "broadcasts"]
    copies = harness.converted(shows, options.cache / "broadcasts", ".mp3", write_small_mp3)
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        harness.timed(harness.analyze(files, Path(first)))
        subprocess.run([*facts, first], check=True)
        harness.timed(harness.analyze(copies, Path(second)))
        print_agreement([(detections(first, x), detections(second, x)) for x in shows])


def true_reaction_starts(programme: Path) -> list[float]:
    rows = harness.read_rows(programme.with_suffix(".tsv"))
    return [float(row["onset"]) for row in rows if row["event_label"] in REACTIONS]


def describe(result: dict[str, Any]) -> str:
    talk: Counter[str] = Counter()
    for event in (event for event in result["events"] if event["label"] == SPEECH):
        talk[event["speaker"]] += event["end"] - event["start"]
    speakers = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in talk.most_common())
    tokens = sum(event["label"] == TOKEN for event in result["events"])
    return f"{speakers}; {tokens} tokens; {len(result['hot_spots'])} hot spots"


def hot_spots(options: Namespace) -> None:
    """Whether the talk programmes' best hot spots end in true reactions; what real talk gives."""
    files = harness.dev_files(options.corpus)
    shows = [file for file in files if file.stem.startswith("talk")]
    unlabelled = [file for file in files if file.stem.startswith(("nasa", "loc"))]
    results = {x: detection.analyze(x, transcript="tokens").to_dict() for x in shows + unlabelled}
    right = [
        any(
            abs(start - spot["reaction_start"]) <= REACTION_TOLERANCE
            for start in true_reaction_starts(show)
        )
        for show in shows
        for spot in results[show]["hot_spots"][:BEST_HOT_SPOTS]
    ]
    print(f"{sum(right)} of the {len(right)} best hot spots of {len(shows)} programmes are true")
    for file in unlabelled:
        print(f"{file.stem}: {describe(results[file])}")


def stretches_over_beds(corpus: Path) -> Iterator[np.ndarray]:
    rows = [row for row in harness.listed(corpus, "clips") if row["split"] == "train"]
    talk = [row["file"] for row in rows if row["label"] == SPEECH]
    beds = [row["file"] for row in rows if row["label"] == "music" and row["detail"] != "singing"]
    rng = np.random.default_rng(0)

    def levelled(files: list[str]) -> np.ndarray:
        samples = np.resize(read_audio(corpus / rng.choice(files)), STRETCH_SAMPLES)
        return np.asarray(samples * 0.05 / samples.std())

    for _ in range(STRETCHES):
        yield levelled(talk) + levelled(beds) * 10 ** (rng.uniform(*BED_DECIBELS) / 20)
        yield np.zeros(2 * SAMPLE_RATE)


def talk_over_music(options: Namespace) -> None:
    """The score that nine tenths of talk over a bed reach, on `train` clips: `SURE_OF_TALK`."""
    with tempfile.TemporaryDirectory() as folder:
        harness.write_wav(path := Path(folder) / "beds.wav", stretches_over_beds(options.corpus))
        events = detection.analyze(path, transcript="none").events
    turns = [event for event in events if event["label"] == SPEECH]
    seconds = [turn["end"] - turn["start"] for turn in turns]
    scores = [turn["score"] for turn in turns]
    least = np.quantile(scores, 1 - SHARE_OF_TALK, weights=seconds, method="inverted_cdf")
    print(f"{SHARE_OF_TALK:.0%} of {sum(seconds):.0f} s of talk over a bed reach {least:.2f}")


def main() -> None:
    parser = harness.parser(__doc__)
    harness.run_cases(
        parser,
        {"broadcasts": broadcasts, "hot-spots": hot_spots, "talk-over-music": talk_over_music},
    )


if __name__ == "__main__":
    main()
