"""Chooses a label's rule on programmes that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detection.core.detector import LabelRule
from detection.core.events import BACKGROUNDS, MUSIC, SPEECH, Event, Span
from detection.core.evidence import moving_average, runs
from detection.evaluation.comparison import Comparison, Counts
from detection.evaluation.event_based import score_overlap
from detection.evaluation.time_based import score_segments
from detection.interpret.events import active_spans

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Without hysteresis, a score near the threshold flickers, and differently in each encoding.
HOLDS = (0.8, 0.6, 0.45, 0.3)
# Where the search starts, and what else it tries.
BRIEF = LabelRule(0.5, hold=0.6, smoothing=0.3, max_gap=0.4, min_length=0.3)
LASTING = LabelRule(0.5, hold=0.6, smoothing=1.5, max_gap=1.0, min_length=2.0)
TUNEFUL = LabelRule(0.5, hold=0.6, smoothing=0.5, max_gap=0.5, min_length=2.0)
# A longer mean joins sounds that follow each other closely, and the mixes have few of those.
SHAPES: dict[LabelRule, dict[str, tuple[float, ...]]] = {
    BRIEF: {"smoothing": (0, 0.5), "max_gap": (0.6,), "min_length": (0.2, 0.5)},
    TUNEFUL: {"smoothing": (1.5,), "max_gap": (1, 2), "min_length": (1,)},
    LASTING: {"smoothing": (0.5, 3), "max_gap": (0.5, 2, 3), "min_length": (1, 3)},
}
# A smaller gain is luck. Only speech and music have many sources in the held-out fold.
LEAST_GAIN = 0.02
LEAST_GAINS = {SPEECH: 0.004, MUSIC: 0.004}
# A false background misleads more than a missed one.
BACKGROUND_PRECISION = 0.85
# Seconds of nothing between programmes, so that no event joins two of them.
MARGIN = 5.0


@dataclass(frozen=True)
class RuleTrial:
    """One label's scores and truth over programmes laid end to end."""

    label: str
    hop: float
    curves: Sequence[np.ndarray]
    truth: list[Event]

    @classmethod
    def of(cls, label: str, hop: float, curves: np.ndarray, targets: np.ndarray) -> "RuleTrial":
        """Both are shaped (programmes, frames); a negative target is not judged."""
        seconds = runs(_end_to_end(targets > 0, hop)) * hop
        truth = [Event(Span(*pair), label) for pair in seconds.round(3).tolist()]
        return cls(label, hop, list(curves * (targets >= 0)), truth)

    def counts(self, rule: LabelRule) -> tuple[Counts, Counts]:
        """By segment and by event."""
        smoothed = moving_average(np.transpose(self.curves), round(rule.smoothing / self.hop))
        spans = active_spans(_end_to_end(smoothed.T, self.hop), self.hop, rule)
        comparison = Comparison(self.truth, (Event(span, self.label) for span in spans))
        return score_segments(comparison)[self.label], score_overlap(comparison)[self.label]

    def merit(self, rule: LabelRule) -> float:
        beta, least = (0.5, BACKGROUND_PRECISION) if self.label in BACKGROUNDS else (1.0, 0.0)
        segments, events = self.counts(rule)
        shortfall = max(0.0, least - (segments.precision or 0.0))
        return (
            0.7 * (segments.f_measure(beta) or 0) + 0.3 * (events.f_measure(beta) or 0) - shortfall
        )


def choose_rule(trial: RuleTrial, highest: float = 1.0) -> LabelRule:
    """Take the best change to one part, or to both levels, for as long as one clearly helps."""
    rule = {MUSIC: TUNEFUL, **dict.fromkeys(BACKGROUNDS, LASTING)}.get(trial.label, BRIEF)
    thresholds = tuple(x for x in THRESHOLDS if x <= highest)
    choices = SHAPES[rule]
    while True:
        changed = (replace(rule, **{part: float(x)}) for part in choices for x in choices[part])
        levels = (replace(rule, threshold=x, hold=y) for x in thresholds for y in HOLDS)
        best = max([*changed, *levels], key=trial.merit)
        if trial.merit(best) < trial.merit(rule) + LEAST_GAINS.get(trial.label, LEAST_GAIN):
            return rule
        rule = best


def _end_to_end(rows: np.ndarray, hop: float) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, round(MARGIN / hop)))).ravel()
