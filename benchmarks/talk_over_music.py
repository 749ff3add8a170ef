"""The score that nine tenths of talk over a bed reach, on `train` clips: `SURE_OF_TALK`."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import detection
from benchmarks import running
from detection.audio.decode import read_audio
from detection.core.events import SAMPLE_RATE, SPEECH

STRETCHES, SAMPLES = 120, 10 * SAMPLE_RATE
BED_DECIBELS = -20, -6
SHARE = 0.9


def stretches(corpus: Path) -> Iterator[np.ndarray]:
    with (corpus / "clips.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    talk = [row["file"] for row in rows if row["label"] == SPEECH]
    beds = [row["file"] for row in rows if row["label"] == "music" and row["detail"] != "singing"]
    rng = np.random.default_rng(0)

    def levelled(files: list[str]) -> np.ndarray:
        samples = np.resize(read_audio(corpus / rng.choice(files)), SAMPLES)
        return np.asarray(samples * 0.05 / samples.std())

    for _ in range(STRETCHES):
        yield levelled(talk) + levelled(beds) * 10 ** (rng.uniform(*BED_DECIBELS) / 20)
        yield np.zeros(2 * SAMPLE_RATE)


def main() -> None:
    corpus = running.parser(__doc__).parse_args().corpus
    with tempfile.TemporaryDirectory() as folder:
        running.write_wav(path := Path(folder) / "beds.wav", stretches(corpus))
        events = detection.analyze(path, transcript="none").events
    turns = [event for event in events if event["label"] == SPEECH]
    seconds = [turn["end"] - turn["start"] for turn in turns]
    scores = [turn["score"] for turn in turns]
    least = np.quantile(scores, 1 - SHARE, weights=seconds, method="inverted_cdf")
    print(f"{SHARE:.0%} of {sum(seconds):.0f} s of talk over a bed score {least:.2f} or more")


if __name__ == "__main__":
    main()
