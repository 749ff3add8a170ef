"""Fits where chapters start: `python -m recipes.chapters CORPUS`.

A probe reads each line's embedding, a few small networks weigh that with the other cues, and a
prior on length chooses among the lines. The corpus has only interviews, so monologues, panels and
bulletins are made of them. It prints F1 by cross-validation over episodes.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from detection.core.events import SPEECH, Event, Span, Word
from detection.core.evidence import Evidence
from detection.core.transcript import NO_WORDS, SentenceEmbeddings, Transcript
from detection.interpret.chapters import (
    SHORTEST,
    WEIGHTS_FILE,
    best_starts,
    cues,
    log_odds,
    wording,
)
from detection.interpret.talk import Talk
from recipes.episodes import Episode, episodes

FOLDS, NETWORKS, UNITS, EPOCHS = 5, 4, 24, 25
PROBE_PENALTY, NETWORK_PENALTY = 10.0, 0.2
# The share that is kept of the lines within a turn, few of which start a chapter.
SAMPLED = 0.12
PRIORS = np.array(list(product((0.15, 0.3), (0.1, 0.2, 0.3), (0.001, 0.003))))
BREATH = 0.1


@dataclass(frozen=True)
class Case:
    """A recording of some `kind`, and the times at which its chapters start."""

    kind: str
    talk: Talk
    starts: list[float]

    @cached_property
    def cues(self) -> np.ndarray:
        return cues(self.talk)

    @cached_property
    def opens(self) -> np.ndarray:
        """The first line of each later chapter that is more than a back-channel."""
        said = np.flatnonzero(~self.talk.back_channels)
        middles = (self.talk.starts + self.talk.ends)[said] / 2
        chapter = np.searchsorted([x for x in self.starts if x > SHORTEST], middles)
        return np.isin(np.arange(len(self.talk.lines)), said[np.diff(chapter, prepend=0) > 0])


@dataclass(frozen=True)
class Stretch:
    """Lines of an episode as one chapter. `voices` numbers a speaker for every line of `talk`."""

    talk: Talk
    lines: np.ndarray
    voices: np.ndarray

    def read_by(self, voice: int) -> "Stretch":
        return replace(self, voices=np.full_like(self.voices, voice))

    def excerpt(self, seconds: float) -> "Stretch":
        """Without the first line, which replies to a question."""
        talked = np.cumsum((self.talk.ends - self.talk.starts)[self.lines[1:]])
        return replace(self, lines=self.lines[1:][talked <= seconds])


def joined(
    kind: str, stretches: Sequence[Stretch], *, with_words: bool = True, with_meanings: bool = True
) -> Case:
    """The lines follow each other without the corpus's pauses, which are not true."""
    words: list[Word] = []
    turns, meanings, starts, time = [], [], [], 0.0
    for stretch in (x for x in stretches if len(x.lines)):
        starts.append(time)
        meanings.append(stretch.talk.meanings[stretch.lines])
        for index in stretch.lines:
            line = stretch.talk.lines[index]
            by = time - line.span.start
            words += (Word(Span(x.span.start + by, x.span.end + by), x.text) for x in line.words)
            speaker = f"S{stretch.voices[index]}"
            turns.append(Event(Span(time, line.span.end + by), SPEECH, speaker=speaker))
            time = line.span.end + by + BREATH
    embeddings = SentenceEmbeddings(np.array([x.span.middle for x in turns]), np.vstack(meanings))
    transcript = Transcript(
        tuple(words), (Span(0, time),), "en", embeddings=embeddings if with_meanings else None
    )
    talk = Talk(turns, Evidence.of_events(turns, time), transcript if with_words else NO_WORDS)
    return Case(kind, talk, starts[1:])


def is_guest(talk: Talk) -> np.ndarray:
    return np.asarray(talk.speakers == np.bincount(talk.speakers, talk.sizes).argmax())


def chapters_of(episode: Episode) -> list[Stretch]:
    talk = episode.talk
    firsts = ((talk.starts + talk.ends) / 2).searchsorted(sorted(episode.chapters))
    parts = np.split(np.arange(len(talk.lines)), firsts)
    return [Stretch(talk, lines, talk.speakers) for lines in parts if len(lines)]


def monologue_of(episode: Episode) -> list[Stretch]:
    own = is_guest(episode.talk)
    return [
        replace(x, lines=x.lines[own[x.lines]]) for x in chapters_of(episode) if own[x.lines].any()
    ]


def panel_of(episode: Episode, rng: np.random.Generator) -> list[Stretch]:
    """Three guests share the answers, and now and then a line is taken for another's."""
    talk, count = episode.talk, len(episode.talk.lines)
    answer = np.cumsum(talk.new_turns | (rng.random(count) < 0.08))
    voices = np.where(is_guest(talk), rng.integers(1, 4, count + 1)[answer], 0)
    voices = np.where(rng.random(count) < 0.04, rng.integers(0, 4, count), voices)
    return [replace(x, voices=voices) for x in chapters_of(episode)]


def cases_of(fold: Sequence[Episode], rng: np.random.Generator) -> Iterator[Case]:
    """Each interview, and what can be made of it and the rest of its fold."""
    monologues = [monologue_of(episode) for episode in fold]
    for episode, monologue in zip(fold, monologues, strict=True):
        chapters = chapters_of(episode)
        yield Case("interview", episode.talk, sorted(episode.chapters))
        yield joined("interview, no meanings", chapters, with_meanings=False)
        yield joined("interview, no words", chapters, with_words=False)
        yield joined("interview, one voice", [x.read_by(0) for x in chapters])
        yield joined("panel", panel_of(episode, rng))
        yield joined("monologue", monologue)
        for whole, with_words in product((chapters, monologue), (True, False)):
            first = rng.integers(len(whole))
            yield joined(
                "excerpt", whole[first : first + rng.integers(1, 5)], with_words=with_words
            )
        for kind in ("bulletin", "bulletin", "reporters", "reporters, no words"):
            items = []
            for source in rng.permutation(len(fold))[: rng.integers(2, 9)]:
                long = [x for x in monologues[source] if len(x.lines) > 8]
                item = long[rng.integers(len(long))].excerpt(rng.uniform(40, 200))
                items.append(item.read_by(0 if kind == "bulletin" else source))
            yield joined(kind, items, with_words="no words" not in kind)


def fit_probe(cases: Sequence[Case]) -> np.ndarray:
    """Which of the host's lines open a chapter, from each and the lines on either side of it."""
    rows, opens = [], []
    for case in (x for x in cases if x.kind == "interview"):
        meanings, host = case.talk.meanings, ~is_guest(case.talk)
        rows.append(np.hstack([np.roll(meanings, x, axis=0) for x in (1, 0, -1)])[host])
        opens.append(case.opens[host])
    ridge = Ridge(PROBE_PENALTY).fit(np.vstack(rows), np.concatenate(opens))
    return np.asarray(ridge.coef_.reshape(3, -1).T, np.float32)


def inputs_of(case: Case, probe: np.ndarray) -> np.ndarray:
    return np.hstack([case.cues, wording(case.talk, probe)], dtype=np.float32)


def fit_networks(cases: Sequence[Case], inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Their mean, as one wider network that takes unscaled inputs."""
    scaler = StandardScaler().fit(rows := np.vstack(inputs))
    rows, opens = scaler.transform(rows), np.concatenate([x.opens for x in cases])
    rate = np.where(opens | np.concatenate([x.talk.new_turns for x in cases]), 1, SAMPLED)
    nets = []
    for seed in range(NETWORKS):
        kept = np.random.default_rng(seed).random(len(rate)) < rate
        net = MLPClassifier(
            (UNITS,),
            alpha=NETWORK_PENALTY,
            batch_size=min(512, kept.sum()),
            learning_rate_init=0.004,
            max_iter=EPOCHS,
            random_state=seed,
        )
        weights = 1 / rate[kept]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            nets.append(net.fit(rows[kept], opens[kept], weights / weights.mean()))
    hidden = np.hstack([x.coefs_[0] for x in nets]) / scaler.scale_[:, None]
    return {
        "hidden": hidden,
        "bias": np.hstack([x.intercepts_[0] for x in nets]) - scaler.mean_ @ hidden,
        "out": np.vstack([x.coefs_[1] for x in nets])[:, 0] / NETWORKS,
        "base": np.mean([x.intercepts_[1] for x in nets], axis=0),
    }


def fit(folds: Sequence[Sequence[Case]]) -> dict[str, np.ndarray]:
    """The networks see each fold through a probe that has not, as they will a new episode."""
    cases = [case for fold in folds for case in fold]
    probes = [fit_probe([x for other in folds if other is not own for x in other]) for own in folds]
    inputs = [inputs_of(x, probe) for fold, probe in zip(folds, probes, strict=True) for x in fold]
    return {"probe": np.mean(probes, axis=0), **fit_networks(cases, inputs)}


def f1_by_kind(held_out: Sequence[tuple[Case, np.ndarray]], prior: np.ndarray) -> dict[str, float]:
    """Starts agree within `SHORTEST`, and each pairs once."""
    counts = {case.kind: np.zeros(2) for case, _ in held_out}
    for case, chances in held_out:
        made, true = (
            best_starts(case.talk, chances, prior),
            [x for x in case.starts if x > SHORTEST],
        )
        counts[case.kind][1] += len(made) + len(true)
        for start in true:
            if near := [x for x in made if abs(x - start) <= SHORTEST]:
                made.remove(near[0])
                counts[case.kind][0] += 2
    return {kind: right / all_ for kind, (right, all_) in counts.items()}


def cross_validated(folds: Sequence[Sequence[Case]]) -> Iterator[tuple[Case, np.ndarray]]:
    for own in folds:
        weights = fit([other for other in folds if other is not own])
        yield from ((x, expit(log_odds(inputs_of(x, weights["probe"]), weights))) for x in own)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m recipes.chapters", description="Fit where chapters start."
    )
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    train = list(episodes(options.corpus, "chapters"))
    folds = [list(cases_of(train[first::FOLDS], rng)) for first in range(FOLDS)]
    held_out = list(cross_validated(folds))
    # The others are made up, so only the real interviews choose the prior.
    real = [x for x in held_out if x[0].kind == "interview"]
    prior = max(PRIORS, key=lambda x: f1_by_kind(real, x)["interview"])
    for kind, f1 in f1_by_kind(held_out, prior).items():
        print(f"{kind:25} F1 {f1:.3f}")
    weights = {name: x.astype(np.float32) for name, x in (fit(folds) | {"prior": prior}).items()}
    np.savez(options.out, allow_pickle=False, **weights)
    print(f"Prior {prior}. Wrote {options.out}")


if __name__ == "__main__":
    main()
