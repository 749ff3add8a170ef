"""How well a voice is known again in another recording: the equal error rate between channels.

Each `dev` speaker's speech is cut into two parts of up to 10 s that share no audio. Each part goes
through its own random room, microphone, noise and codec, and is analysed alone.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from benchmarks import running
from detection.audio.decode import read_audio
from detection.core.events import FEMALE, MALE, SAMPLE_RATE, SPEECH, Span
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, builtin_path, load_engine
from detection.engines.base import Engine
from detection.interpret.speakers import voice_embedding
from recipes.mixing import effects, noises

PART, SHORTEST_PART = 10 * SAMPLE_RATE, 5 * SAMPLE_RATE
CHANNELS = 4


def speakers(corpus: Path) -> Iterator[np.ndarray]:
    """All the speech of each person who has enough."""
    files = defaultdict(list)
    with (corpus / "clips.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if (row["split"], row["label"]) == ("dev", SPEECH) and row["detail"] in (MALE, FEMALE):
                files[row["group"]].append(corpus / row["file"])
    speech = (np.concatenate([read_audio(path) for path in paths]) for paths in files.values())
    return (samples for samples in speech if len(samples) >= 2 * SHORTEST_PART)


def through_a_channel(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    samples = effects.unit(effects.equalise(samples, effects.random_curve(rng, 2)))
    if rng.random() < 0.4:
        decay, wet = rng.uniform(0.2, 0.8), rng.uniform(-12, 3)
        samples = effects.reverberate(samples, rng, decay=decay, wet=wet)
    noise = noises.room_tone(len(samples), samples, rng) * effects.amplitude(-rng.uniform(15, 45))
    return effects.random_channel(samples + noise, rng)


def centres(engine: Engine, parts: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """For each part, `CHANNELS` rows."""
    rows = []
    for part in (part for part in parts for _ in range(CHANNELS)):
        (reading,) = engine.score([through_a_channel(part, rng)])
        assert reading.voices is not None
        rows.append(voice_embedding(reading.voices, [Span(0, len(part) / SAMPLE_RATE)]))
    return np.array(rows)


def equal_error(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The rate, and the cosine at which it holds."""
    person = np.arange(len(first)) // CHANNELS
    false, true, cuts = roc_curve((person[:, None] == person).ravel(), (first @ second.T).ravel())
    even = np.abs(false - (1 - true)).argmin()
    return float(false[even]), float(cuts[even])


def main() -> None:
    parser = running.parser(__doc__)
    parser.add_argument("--detector", type=Path, default=builtin_path(DEFAULT_ENGINE))
    options = parser.parse_args()
    engine, rng = load_engine(Weights.load(options.detector), Runtime()), np.random.default_rng(0)
    people = list(speakers(options.corpus))
    starts = [samples[: min(PART, len(samples) // 2)] for samples in people]
    ends = [samples[-min(PART, len(samples) // 2) :] for samples in people]
    whole = [samples[:PART] for samples in people]
    rows = [[f"{len(people)} speakers", "equal error rate", "at a cosine of"]]
    for title, sides in (("other words", (starts, ends)), ("the same 10 s", (whole, whole))):
        rate, cut = equal_error(*(centres(engine, parts, rng) for parts in sides))
        rows.append([title, f"{rate:.3f}", f"{cut:.2f}"])
    running.print_table(rows)


if __name__ == "__main__":
    main()
