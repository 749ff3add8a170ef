"""Episodes of a synthetic show: a plucked tune, interrupted by a warbling jingle."""

import numpy as np

from detection.core.coverage import Coverage
from detection.core.events import SAMPLE_RATE, Event, Span
from detection.engines import Example
from tests.support.audio import tones, write_wav

SECONDS = 80
LABELS = ("music", "jingle")


def episode(seed, jingles=5):
    """The samples and their events."""
    samples = tones(SECONDS, seed)
    time = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    jingle = 0.2 * np.sin(2 * np.pi * 2500 * time + 150 * np.sin(2 * np.pi * 5 * time))
    starts = 5 + 15 * np.arange(jingles) + np.random.default_rng(seed).uniform(0, 4, jingles)
    events, since = [], 0.0
    for start in starts.round(2).tolist():
        samples[round(start * SAMPLE_RATE) :][: len(jingle)] = jingle
        events += [Event(Span(since, start), "music"), Event(Span(start, start + 3), "jingle")]
        since = start + 3
    return samples, [*events, Event(Span(since, SECONDS), "music")]


def example(seed, jingles=5):
    samples, events = episode(seed, jingles)
    return Example(
        lambda: np.array_split(samples, 20), events, Coverage.of(LABELS, [Span(0, SECONDS)])
    )


def write_episode(folder, seed, jingles=5):
    """The paths of a WAV file and of its Audacity labels."""
    samples, events = episode(seed, jingles)
    labels = folder / f"episode-{seed}.txt"
    labels.write_text("".join(f"{e.span.start}\t{e.span.end}\t{e.label}\n" for e in events))
    return write_wav(labels.with_suffix(".wav"), samples), labels
