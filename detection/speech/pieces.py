"""Cuts a recording into the pieces that are transcribed, at pauses and changes of voice.

The cuts follow from the evidence alone, so a piece's words do not depend on what was asked for.
"""

from collections.abc import Iterator

import numpy as np

from detection.core.events import APPLAUSE, LAUGHTER, MUSIC, SPEECH, TOKEN, Span, merge_spans
from detection.core.evidence import VOICE_HOP, Evidence, frames_of, moving_average, runs

# Scores from which a voice is possible, and from which a sound is likely.
_POSSIBLE, _LIKELY = 0.2, 0.5
# All in seconds.
LONGEST_PIECE = 25.0
_BRIDGED, _MARGIN, _SHORTEST = 4.0, 0.4, 3.0
_PAUSE, _VOICE = 0.4, 2.0
# In decibels of quiet: what it is worth to a cut that nobody speaks, or that the voice changes.
_NO_SPEECH, _NEW_VOICE = 15.0, 15.0


class Pieces:
    """`spans` are the pieces, in order. The time between them has no voice."""

    def __init__(self, evidence: Evidence) -> None:
        scores = self._scores = evidence.scores
        self._voice = (scores[SPEECH] > _POSSIBLE) | (scores[TOKEN] > _POSSIBLE / 2)
        self._merits = _merits(evidence)
        voiced = (
            Span(max(0, start - _MARGIN), min(end + _MARGIN, evidence.duration))
            for start, end in (runs(self._voice) * scores.hop).round(3).tolist()
        )
        self.spans = [x for talk in merge_spans(voiced, gap=_BRIDGED) for x in self._filled(talk)]

    def halved(self, span: Span, longest: float) -> list[Span]:
        """Cut at its best place, again and again."""
        if span.duration <= longest:
            return [span]
        cut = self._best_cut(span.start + _SHORTEST, span.end - _SHORTEST)
        first, second = Span(span.start, cut), Span(cut, span.end)
        return self.halved(first, longest) + self.halved(second, longest)

    def speech_in(self, span: Span) -> float:
        """In seconds."""
        frames = frames_of(span, self._scores.hop)
        return float((self._scores[SPEECH][frames] > _LIKELY).sum() * self._scores.hop)

    def is_other_sound(self, span: Span) -> bool:
        """Whether a word there is made up of laughter, applause or music."""
        near = frames_of(Span(span.start - _MARGIN, span.end + _MARGIN), self._scores.hop)
        loudest = max(self._scores[x][near].max(initial=0) for x in (LAUGHTER, APPLAUSE, MUSIC))
        return bool(loudest > _LIKELY and not self._voice[near].any())

    def _filled(self, talk: Span) -> Iterator[Span]:
        """Long pieces give the models most context."""
        while talk.duration > LONGEST_PIECE:
            latest = min(talk.start + LONGEST_PIECE, talk.end - 2 * _SHORTEST)
            earliest = min(talk.start + 0.6 * LONGEST_PIECE, latest - 2 * _SHORTEST)
            cut = self._best_cut(earliest, latest)
            yield Span(talk.start, cut)
            talk = Span(cut, talk.end)
        yield talk

    def _best_cut(self, earliest: float, latest: float) -> float:
        hop = self._scores.hop
        frames = frames_of(Span(earliest, latest), hop)
        return round((frames.start + int(self._merits[frames].argmax()) + 0.5) * hop, 3)


def _merits(evidence: Evidence) -> np.ndarray:
    """How good a cut each frame would be."""
    speech, hop = evidence.scores[SPEECH], evidence.scores.hop
    levels = evidence.loudness.take(np.arange(len(speech)), mode="clip").clip(-70)
    merits = -moving_average(levels + _NO_SPEECH * speech, round(_PAUSE / hop))
    return np.asarray(merits + _NEW_VOICE * voice_changes(evidence))


def voice_changes(evidence: Evidence) -> np.ndarray:
    """For each frame of the scores, the cosine distance between the voices before and after it."""
    times, reach = np.arange(len(evidence.scores)) * evidence.scores.hop, round(_VOICE / VOICE_HOP)
    if evidence.voices is None:
        return np.zeros_like(times)
    sums = np.pad(evidence.voices, [(reach + 1, reach), (0, 0)]).cumsum(axis=0, dtype=np.float32)
    within = sums[reach:] - sums[:-reach]
    within /= np.linalg.norm(within, axis=1, keepdims=True) + 1e-9
    changes = 1 - (within[reach:] * within[:-reach]).sum(axis=1)
    return np.interp(times, np.arange(len(changes)) * VOICE_HOP, changes)
