"""Precision and recall of suggested people, each of whom is named once.

The 50 `dev` voices that say most are mixed into libraries of short episodes. The real broadcasts,
each cut in two, show what happens with minutes of talk.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.running import parser, print_table
from detection.audio.decode import read_audio
from detection.core.events import SAMPLE_RATE, Event, Span
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines import builtin_weights, load_engine
from detection.engines.base import Engine
from detection.interpret.people import Matcher, matcher_for, voices_of
from detection.pipeline import interpret
from recipes.mixing.libraries import LIBRARY_VOICES, mix_library, read_sources
from recipes.people import ROUNDS, Heard, analyse, hear, trials

MIXES = 4
# Less talk than this in half a broadcast may be someone who is absent from the other half.
MAIN_SPEAKER_SECONDS = 15


def outcomes(matcher: Matcher, libraries: list[list[Heard]], rounds: int) -> Iterator[list[bool]]:
    """Whether each suggestion is right: of all, and then of the sure ones."""
    results = [result for library in libraries for result in trials(matcher, library, rounds)]
    for least in (matcher.cut_off, matcher.sure):
        yield [right for score, right in results if score >= least]


def figures(matcher: Matcher, libraries: list[list[Heard]], repeats: int) -> Iterator[str]:
    for rounds in ROUNDS:
        for right in outcomes(matcher, libraries, rounds):
            yield f"{sum(right) / max(1, len(right)):.2f} / {sum(right) / repeats:.2f}"


def mixed_rows(corpus: Path, weights: Weights, engine: Engine, matcher: Matcher) -> list[list[str]]:
    (voices, beds), rng = read_sources(corpus, "dev"), np.random.default_rng(0)
    names = sorted(voices, key=lambda name: -len(voices[name]))[:LIBRARY_VOICES]
    cast, rows = {name: voices[name] for name in names}, []
    for title, harsh in (("Studio", False), ("Any room and channel", True)):
        detected: list[list[Heard]] = [[] for _ in range(MIXES)]
        given: list[list[Heard]] = [[] for _ in range(MIXES)]
        for mix in range(MIXES):
            for number, episode in enumerate(mix_library(cast, beds, rng, harsh=harsh)):
                evidence, truth = analyse(episode.samples, engine), episode.events
                found = interpret(evidence, weights.rules).events
                detected[mix] += hear(number, evidence, found, truth)
                given[mix] += hear(number, evidence, truth, truth)
        repeats = sum(len(library) - len(cast) for library in given)
        rows.append([f"{title}, turns detected", *figures(matcher, detected, repeats)])
        rows.append([f"{title}, turns given", *figures(matcher, given, repeats)])
    seconds = np.median([heard.seconds for heard in given[0]])
    print(f"{len(cast)} voices, {repeats} repeats a row, a median of {seconds:.1f} s each")
    return rows


def real_talk(corpus: Path, weights: Weights, engine: Engine, matcher: Matcher) -> str:
    """A broadcast's main speaker is named in its first half. Its name starts with theirs."""
    files = [
        *sorted(corpus.glob("broadcasts/*.opus")),
        *sorted(corpus.glob("recordings/nasa*.opus")),
    ]
    library: list[Heard] = []
    for file in files:
        halves: list[list[Heard]] = []
        for half in np.array_split(read_audio(file), 2):
            evidence = analyse(half, engine)
            whole = [Event(Span(0, len(half) / SAMPLE_RATE), "", speaker=file.stem.split("-")[0])]
            found = interpret(evidence, weights.rules).events
            heard = hear(len(library) + len(halves), evidence, found, whole)
            halves.append(sorted(heard, key=lambda x: -x.seconds))
        if all(half and half[0].seconds >= MAIN_SPEAKER_SECONDS for half in halves):
            library += [*halves[0], *halves[1]]
    count = len({heard.voice for heard in library})
    repeats = len({heard.episode for heard in library}) - count
    every, sure = (
        f"{sum(right)} found and {len(right) - sum(right)} wrong"
        for right in outcomes(matcher, [library], count)
    )
    return f"{count} people in {repeats} other halves of broadcasts: {every}; of the sure, {sure}"


def main() -> None:
    corpus, weights = parser(__doc__).parse_args().corpus, builtin_weights("neural")
    parts = corpus, weights, load_engine(weights, Runtime(threads=1))
    matcher = matcher_for(voices_of(weights))
    header = ["Precision / recall", "50 named", "Sure ones", "5 named", "Sure ones"]
    print_table([header, *mixed_rows(*parts, matcher)])
    print(real_talk(*parts, matcher))


if __name__ == "__main__":
    main()
