"""The gain from adapting on one episode of a show and testing on another, and a learned jingle.

The shows are mixed from the corpus's train split, whose clips the built-in detectors were fitted
on. That flatters the figures before adapting, so the gain is understated.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks import harness
from detection.adaptation import Figures, plan_labels, score_examples
from detection.core.coverage import Coverage
from detection.core.events import LAUGHTER, MUSIC, SAMPLE_RATE, SPEECH, Event, Span
from detection.core.runtime import Runtime, no_progress
from detection.engines import ENGINES, Example, builtin_weights, load_engine
from detection.evaluation.comparison import Tally
from recipes.corpus import Corpus, CorpusClip
from recipes.mixing import effects, sounds
from recipes.mixing.sounds import Sound, Voice

JINGLE = "jingle"
JINGLE_SECONDS = 3.0
JINGLES = 5
HOSTS = 3
TUNES = 2
TUNE_SECONDS = 20.0
LEAST_HOST_SECONDS = 25.0
LABELS = (SPEECH, MUSIC, LAUGHTER)


@dataclass(frozen=True, eq=False)
class Show:
    """Its episodes share their hosts, studio, music and jingle, but no utterance."""

    hosts: Sequence[Voice]
    tunes: Sequence[Sound]
    jingle: Sound
    laughs: Corpus

    @classmethod
    def draw(cls, corpus: Corpus, rng: Generator) -> "Show":
        speakers = _talkative_speakers(corpus)
        hosts = [
            Voice(speakers[index], rng.uniform(0.92, 1.08), effects.random_curve(rng, 3), 0.0)
            for index in rng.choice(len(speakers), HOSTS, replace=False)
        ]
        tunes = [sounds.bed(corpus, MUSIC, rng, TUNE_SECONDS) for _ in range(TUNES)]
        return cls(hosts, tunes, sounds.bed(corpus, MUSIC, rng, JINGLE_SECONDS), corpus)

    def episode(self, number: int, rng: Generator) -> Example:
        """Episodes 0 and 1 take different halves of each host's clips, and of the laughs."""
        hosts = [replace(host, clips=host.clips[number::2]) for host in self.hosts]
        laughs = replace(self.laughs, clips=self.laughs.clips[number::2])
        track = _Track()
        time = track.add(self._music(rng, 8), 0, -2, MUSIC)
        for _ in range(JINGLES):
            time = track.add(self.jingle, time + rng.uniform(0.3, 1), rng.uniform(-3, 1), JINGLE)
            time = _talk(track, hosts, laughs, rng, time + rng.uniform(0.2, 0.8))
            start, time = time, _talk(track, hosts, laughs, rng, time)
            track.add(self._music(rng, time - start), start, -rng.uniform(8, 16), MUSIC)
            time = track.add(self._music(rng, rng.uniform(4, 8)), time, -2, MUSIC)
        return track.example(rng)

    def _music(self, rng: Generator, seconds: float) -> Sound:
        tune = self.tunes[int(rng.integers(TUNES))].samples
        looped = np.resize(np.roll(tune, rng.integers(len(tune))), round(seconds * SAMPLE_RATE))
        return Sound(looped, [Span(0, seconds)])


class _Track:
    def __init__(self) -> None:
        self._parts: list[tuple[int, np.ndarray]] = []
        self._events: list[Event] = []

    def add(self, sound: Sound, start: float, level: float, label: str) -> float:
        self._parts.append((round(start * SAMPLE_RATE), sound.samples * effects.amplitude(level)))
        self._events += [Event(Span(start + x.start, start + x.end), label) for x in sound.audible]
        return start + sound.duration

    def example(self, rng: Generator) -> Example:
        length = max(first + len(part) for first, part in self._parts)
        mix = rng.normal(0, effects.amplitude(-45), length)
        for first, part in self._parts:
            mix[first : first + len(part)] += part
        samples = (0.05 * mix).astype(np.float32)
        labels, whole = (SPEECH, MUSIC, LAUGHTER, JINGLE), [Span(0, length / SAMPLE_RATE)]
        return Example(lambda: [samples], sorted(self._events), Coverage.of(labels, whole))


def _talk(
    track: _Track, hosts: Sequence[Voice], laughs: Corpus, rng: Generator, time: float
) -> float:
    until = time + rng.uniform(15, 25)
    while time < until:
        utterance = hosts[int(rng.integers(HOSTS))].utterance(rng, rng.uniform(3, 8))
        time = track.add(utterance, time, rng.normal(0, 1.5), SPEECH)
        if rng.random() < 0.25:
            laugh = sounds.short_sound(laughs, LAUGHTER, rng)
            time = track.add(laugh, time, rng.uniform(-6, 2), LAUGHTER)
        time += rng.uniform(0.1, 0.8)
    return time


def _talkative_speakers(corpus: Corpus) -> list[list[CorpusClip]]:
    groups = defaultdict(list)
    for clip in corpus.clips:
        if clip.label == SPEECH:
            groups[clip.group].append(clip)
    return [
        clips
        for clips in groups.values()
        if len(clips) > 1 and sum(len(x.samples) for x in clips) > LEAST_HOST_SECONDS * SAMPLE_RATE
    ]


def episode_pairs(corpus: Corpus, shows: int, seed: int) -> list[tuple[Example, Example]]:
    rngs = [np.random.default_rng([seed, index]) for index in range(shows)]
    drawn = [(Show.draw(corpus, rng), rng) for rng in rngs]
    return [(show.episode(0, rng), show.episode(1, rng)) for show, rng in drawn]


def run(name: str, pairs: Sequence[tuple[Example, Example]]) -> list[str]:
    builtin = load_engine(builtin_weights(name), Runtime())
    before, parts = score_examples(builtin, [second for _, second in pairs]), []
    for first, second in pairs:
        weights = builtin.adapt(plan_labels(builtin.weights, [first]).examples, no_progress)
        parts.append(score_examples(load_engine(weights, Runtime()), [second]))
    after = Figures(Tally.pool(x.segment for x in parts), Tally.pool(x.overlap for x in parts))
    cells = {x: f"{before.segment[x].f1:.3f} → {after.segment[x].f1:.3f}" for x in LABELS}
    if LAUGHTER not in builtin.weights.labels:
        cells[LAUGHTER] = f"new: {after.segment[LAUGHTER].f1:.3f}"
    jingles = after.overlap[JINGLE]
    found = f"{jingles.f1:.3f} ({jingles.recalled} of {jingles.truth}, "
    found += f"{jingles.found - jingles.correct} false)"
    return [*cells.values(), found if JINGLE in weights.labels else "cannot learn it"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--shows", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.corpus, arguments.cache / "clips")
    pairs = episode_pairs(corpus, arguments.shows, arguments.seed)
    print(f"{len(pairs)} shows; segment F1 on the second episodes, before → after adapting.\n")
    rows = [[f"`{name}`", *run(name, pairs)] for name in arguments.engines]
    harness.print_table([["Engine", "Speech", "Music", "Laughter", "Jingle, event F1"], *rows])


if __name__ == "__main__":
    main()
