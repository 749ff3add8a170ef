"""Fits the matcher of the built-in voice embeddings: `python -m recipes.people CORPUS`.

Run it after each fit of the neural detector. Libraries of 50 `train` voices are mixed and
analysed. Each is scored by a matcher fitted to the others, and those scores choose the cut-offs.
The voice network learned those voices and finds them too easy, so a real meeting has a say too.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from scipy.linalg import eigh

from detection.core.archive import write_archive
from detection.core.events import SPEECH, Event, Span
from detection.core.evidence import Evidence
from detection.core.runtime import Runtime
from detection.engines import Engine, builtin_weights, float32_arrays, load_engine
from detection.engines.evidence_builder import EvidenceBuilder
from detection.engines.neural.head import PERSON_SIZE
from detection.interpret.people import (
    FACTS,
    FORMAT_VERSION,
    LEAST_SECONDS,
    MATCHERS,
    Matcher,
    Voices,
    matcher_for,
    recognise,
    voices_of,
)
from detection.interpret.speakers import unit, voice_embedding
from recipes.corpus import Corpus
from recipes.mixing.libraries import LIBRARY_VOICES, mix_library, read_sources

PRECISION = 0.95
# With everyone named. It leaves room for wrong turns, and for voices that the network never heard.
PRECISION_AMONG_KNOWN = 0.98
# With a tenth named. An embedding that seldom errs among the named may still take in strangers.
PRECISION_AMONG_STRANGERS = 0.75
# How far the spread within a voice is drawn towards a sphere.
SHRINKAGE = 0.4
# The share of voices whose usual likeness is raised to the floor.
FLOORED = 0.25
# Libraries are tried with everyone named, and with a tenth named and the rest unknown.
ROUNDS = (1, 10)


@dataclass(frozen=True)
class Heard:
    """A speaker of an episode, and the true voice that most of their talk is."""

    episode: int
    voice: str
    seconds: float
    embedding: np.ndarray


def analyse(samples: np.ndarray, engine: Engine) -> Evidence:
    builder = EvidenceBuilder()
    builder.add_audio(samples)
    for chunk in engine.score([samples]):
        builder.add_scores(chunk)
    return builder.evidence()


def hear(
    episode: int, evidence: Evidence, found: Sequence[Event], truth: Sequence[Event]
) -> list[Heard]:
    assert evidence.voices is not None
    heard = []
    for speaker in dict.fromkeys(turn.speaker for turn in found if turn.speaker):
        turns: list[Span] = [turn.span for turn in found if turn.speaker == speaker]
        shared: Counter[str] = Counter()
        for true in truth:
            shared[true.speaker] += round(1000 * sum(map(true.span.overlap, turns)))
        seconds, embedding = sum(x.duration for x in turns), voice_embedding(evidence.voices, turns)
        heard.append(Heard(episode, shared.most_common(1)[0][0], seconds, embedding))
    return heard


def trials(matcher: Matcher, library: Sequence[Heard], rounds: int) -> list[tuple[float, bool]]:
    """Each suggestion's score, and whether it is right. Each voice is named once, in one round."""
    first: dict[str, Heard] = {}
    for heard in library:
        first.setdefault(heard.voice, heard)
    embeddings, seconds, episodes = (
        np.array([getattr(heard, name) for heard in library])
        for name in ("embedding", "seconds", "episode")
    )
    results = []
    for turn in range(rounds):
        numbers = {voice: number + 1 for number, voice in enumerate(list(first)[turn::rounds])}
        named = np.array([numbers.get(x.voice, 0) * (first[x.voice] is x) for x in library])
        matches = recognise(matcher, Voices(embeddings, seconds, episodes, named))
        results += [(x.score, x.person == numbers.get(library[x.row].voice)) for x in matches]
    return results


def fit_projection(heard: Iterable[Heard], size: int) -> Matcher:
    """Whitens the spread within a voice. Each voice's mean becomes one of the cohort."""
    by_voice: dict[str, list[np.ndarray]] = {}
    for one in heard:
        by_voice.setdefault(one.voice, []).append(one.embedding[:size])
    groups = [unit(np.array(embeddings)) for embeddings in by_voice.values()]
    within = np.cov(np.concatenate([group - group.mean(axis=0) for group in groups]).T)
    sphere = np.trace(within) / size * np.eye(size)
    spreads, axes = eigh((1 - SHRINKAGE) * within + SHRINKAGE * sphere)
    mean = np.concatenate(groups).mean(axis=0)
    matcher = Matcher("", cut_off=-2, mean=mean, projection=axes / np.sqrt(spreads))
    cohort = matcher.project(np.array([group.mean(axis=0) for group in groups]))
    return replace(matcher, cohort=cohort)


def cut_off_for(results: Iterable[tuple[float, bool]], precision: float) -> float:
    """The lowest cut-off that keeps the precision."""
    scores, right = np.array(sorted(results, reverse=True)).T
    found = right.cumsum()
    last = np.flatnonzero(found >= precision * np.arange(1, len(found) + 1)).max(initial=0)
    return float(scores[last])


def fit(libraries: Sequence[Sequence[list[Heard]]], size: int) -> Matcher:
    """Each library is mixed in a studio and then harshly.

    The cut-offs are the studio's: any that held through any channel would find little anywhere.
    """
    folds = [
        fit_projection(
            (x for other in libraries if other is not own for y in other for x in y), size
        )
        for own in libraries
    ]
    usual = [
        fold.usual_likeness(fold.project(np.array([heard.embedding for heard in studio])))
        for fold, (studio, _) in zip(folds, libraries, strict=True)
    ]
    floor = float(np.quantile(np.concatenate(usual), FLOORED))

    def results(rounds: int) -> list[tuple[float, bool]]:
        return [
            result
            for fold, (studio, _) in zip(folds, libraries, strict=True)
            for result in trials(replace(fold, least_usual=floor), studio, rounds)
        ]

    among_known, among_strangers = map(results, ROUNDS)
    sure = cut_off_for(among_known + among_strangers, PRECISION)
    least = max(
        cut_off_for(among_known, PRECISION_AMONG_KNOWN),
        cut_off_for(among_strangers, PRECISION_AMONG_STRANGERS),
    )
    cut_off = min(sure, least)
    whole = fit_projection((x for mixes in libraries for mix in mixes for x in mix), size)
    return replace(whole, cut_off=cut_off, sure=sure, least_usual=floor)


def sure_in_a_meeting(matcher: Matcher, corpus: Corpus, engine: Engine) -> float:
    """The score that `PRECISION` of the pairs of different people in one real room stay under."""
    heard: list[Heard] = []
    for excerpt in corpus.excerpts:
        turns = [event for event in excerpt.events if event.label == SPEECH]
        speakers = hear(0, analyse(excerpt.samples, engine), turns, turns)
        heard += [x for x in speakers if x.seconds >= LEAST_SECONDS]
    voices = matcher.project(np.array([x.embedding for x in heard]))
    usual, names = matcher.usual_likeness(voices), np.array([x.voice for x in heard])
    scores = (voices @ voices.T - (usual[:, None] + usual) / 2)[names[:, None] != names]
    return float(np.quantile(scores, PRECISION))


def mixed_libraries(corpus: Path, engine: Engine) -> list[list[list[Heard]]]:
    (voices, beds), rng = read_sources(corpus, "train"), np.random.default_rng(0)
    names, libraries = rng.permutation(sorted(voices)).tolist(), []
    for first in range(0, len(names) - LIBRARY_VOICES + 1, LIBRARY_VOICES):
        cast = {name: voices[name] for name in names[first : first + LIBRARY_VOICES]}
        mixes = []
        for harsh in (False, True):
            mixes.append(
                [
                    heard
                    for number, x in enumerate(mix_library(cast, beds, rng, harsh=harsh))
                    for heard in hear(number, analyse(x.samples, engine), x.events, x.events)
                ]
            )
        libraries.append(mixes)
    return libraries


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m recipes.people", description="Fit the matcher of the built-in voices."
    )
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--cache", type=Path, default=user_cache_path("aedweb") / "training")
    options, weights = parser.parse_args(), builtin_weights("neural")
    engine, version = load_engine(weights, Runtime(threads=1)), voices_of(weights)
    matcher = fit(mixed_libraries(options.corpus, engine), PERSON_SIZE)
    corpus = Corpus.load(options.corpus, options.cache / "clips")
    sure = max(matcher.sure, sure_in_a_meeting(matcher, corpus, engine))
    # A refit that keeps the voices must not cut off the analyses that earlier weights made.
    detectors = sorted({*matcher_for(version).detectors, weights.sha256})
    matcher = replace(matcher, voices=version, detectors=detectors, sure=sure)
    MATCHERS.mkdir(exist_ok=True)
    path, header = MATCHERS / f"{version[:12]}.npz", {x: getattr(matcher, x) for x in FACTS}
    write_archive(path, "matcher", FORMAT_VERSION, header, float32_arrays(matcher))
    print(f"Cut-off {matcher.cut_off:.3f}, sure from {matcher.sure:.3f}. Wrote {path}")


if __name__ == "__main__":
    main()
