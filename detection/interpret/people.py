"""Recognises a voice from one recording in another.

Speakers' embeddings are projected so that what varies within one voice counts for little, and then
compared by their cosine. Some voices are a little like everyone's, so each side's usual likeness
to a cohort of strangers is taken off the score (cross-domain similarity local scaling).
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detection.core.archive import read_archive
from detection.core.detector import Weights
from detection.engines import builtin_path
from detection.interpret.speakers import unit

FORMAT_VERSION = 1
# One for each version of the voice embeddings, since analyses outlast the weights that made them.
MATCHERS = builtin_path("neural").with_name("matchers")
NEAREST_IN_COHORT = 10
# For embeddings that no matcher was fitted to, only what is nearly the same is suggested.
PLAIN_CUT_OFF = 0.9
# A voice with less talk says too little, and more than this adds nothing to a person's voice.
LEAST_SECONDS, ENOUGH_SECONDS = 2.0, 60.0
ROWS_AT_ONCE = 2048
FACTS = ("voices", "detectors", "cut_off", "sure", "least_usual")


@dataclass(frozen=True, eq=False)
class Matcher:
    """`voices` names the embeddings, and `detectors` the built-in weights that have had them.

    A match needs the `cut_off`, which is enough where most voices are of people who are named.
    From `sure` on, it holds among strangers too, even those who share a room.
    """

    voices: str
    detectors: Sequence[str] = ()
    cut_off: float = PLAIN_CUT_OFF
    sure: float = PLAIN_CUT_OFF
    least_usual: float = 0.0
    mean: np.ndarray | None = None
    projection: np.ndarray | None = None
    cohort: np.ndarray | None = None

    def project(self, embeddings: np.ndarray) -> np.ndarray:
        if self.mean is None or self.projection is None:
            return embeddings
        return unit((unit(embeddings[:, : len(self.mean)]) - self.mean) @ self.projection)

    def usual_likeness(self, projected: np.ndarray) -> np.ndarray:
        """It has a floor, or audio unlike any stranger's would score high against anything."""
        if self.cohort is None:
            return np.zeros(len(projected), np.float32)
        nearest = np.sort(projected @ self.cohort.T)[:, -NEAREST_IN_COHORT:]
        return np.asarray(np.maximum(nearest.mean(axis=1), self.least_usual))

    @classmethod
    def load(cls, path: Path) -> "Matcher":
        header, arrays = read_archive(path, "matcher", FORMAT_VERSION)
        fields: dict[str, Any] = {name: header[name] for name in FACTS} | arrays
        return cls(**fields)


def voices_of(weights: Weights) -> str:
    """The same for all detectors with comparable embeddings, such as those adapted from one."""
    names = sorted(name for name in weights.arrays if name.startswith("voice_"))
    if not names:
        return weights.sha256
    arrays = (weights.arrays.get(name) for name in ("mean", "deviation", *names))
    return hashlib.sha256(b"".join(x.tobytes() for x in arrays if x is not None)).hexdigest()


@cache
def matcher_for(version: str) -> Matcher:
    """By `voices_of` a detector or, where its weights are gone, by their hash."""
    fitted = map(Matcher.load, MATCHERS.glob("*.npz"))
    return next((x for x in fitted if version in (x.voices, *x.detectors)), Matcher(version))


class Voices(NamedTuple):
    """A row for each speaker: its embedding, its talk, its recording, and its person or else 0."""

    embeddings: np.ndarray
    seconds: np.ndarray
    recordings: np.ndarray
    people: np.ndarray


class Match(NamedTuple):
    score: float
    row: int
    person: int


def recognise(
    matcher: Matcher,
    voices: Voices,
    *,
    wanted: Collection[int] | None = None,
    rejected: Mapping[int, Collection[int]] | None = None,
) -> list[Match]:
    """Who the unnamed voices seem to be, best first; `rejected` has whom each row is not.

    A voice goes only to the person whom it is most like, and a person only to one voice of a
    recording. `wanted` saves work, and leaves those people's matches as they are.
    """
    named = voices.people > 0
    people, index = np.unique(voices.people[named], return_inverse=True)
    asked = np.ones(len(people), bool) if wanted is None else np.isin(people, list(wanted))
    if not asked.any():
        return []
    projected = matcher.project(voices.embeddings)
    pooled = np.zeros((len(people), projected.shape[1]), np.float32)
    weights = voices.seconds[named].clip(LEAST_SECONDS, ENOUGH_SECONDS)
    np.add.at(pooled, index, projected[named] * weights[:, None].astype(np.float32))
    pooled = unit(pooled)
    usual = matcher.usual_likeness(pooled) / 2
    matches: list[Match] = []
    unnamed = np.flatnonzero(~named & (voices.seconds >= LEAST_SECONDS))
    for rows in np.split(unnamed, range(ROWS_AT_ONCE, len(unnamed), ROWS_AT_ONCE)):
        at_most = projected[rows] @ pooled[asked].T - usual[asked] - matcher.least_usual / 2
        rows = rows[at_most.max(axis=1) >= matcher.cut_off]
        scores = projected[rows] @ pooled.T - usual
        scores -= matcher.usual_likeness(projected[rows])[:, None] / 2
        for place, row in enumerate(rows.tolist()):
            if rejected and row in rejected:
                scores[place, np.isin(people, list(rejected[row]))] = -np.inf
        best, top = scores.argmax(axis=1), scores.max(axis=1)
        good = asked[best] & (top >= matcher.cut_off)
        matches += map(Match, top[good].tolist(), rows[good].tolist(), people[best[good]].tolist())
    return _one_a_recording(sorted(matches, reverse=True), voices)


def _one_a_recording(matches: list[Match], voices: Voices) -> list[Match]:
    recordings = voices.recordings.tolist()
    taken, kept = set(zip(recordings, voices.people.tolist(), strict=True)), []
    for match in matches:
        if (pair := (recordings[match.row], match.person)) not in taken:
            taken.add(pair)
            kept.append(match)
    return kept
