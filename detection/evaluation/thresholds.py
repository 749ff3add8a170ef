"""The search for the thresholds that fit some truth best."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from detection.core.coverage import Coverage
from detection.core.detector import Rules
from detection.core.events import SILENCE, Event, Span, subtract_spans
from detection.core.evidence import Evidence
from detection.core.labels import in_label_order
from detection.core.runtime import Progress, no_progress
from detection.core.transcript import Transcript
from detection.evaluation.comparison import Comparison, Tally
from detection.evaluation.threshold_free import THRESHOLDS
from detection.evaluation.time_based import score_segments
from detection.interpret.events import detect
from detection.pipeline import token_candidates

# Labels that compete are gone through again, since each move changes the best for the others.
ROUNDS = 2
# A smaller gain is not worth changing anything for.
LEAST_GAIN = 0.001
_SHORTEST_HEARD = 0.2
Thresholds = Mapping[str, float]


def unheard_tokens(evidence: Evidence, rules: Rules, transcribed: Sequence[Span]) -> list[Span]:
    """The possible reactive tokens that words could still confirm or rule out."""
    candidates = token_candidates(evidence, rules)
    return [x for x in subtract_spans(candidates, transcribed) if x.duration >= _SHORTEST_HEARD]


@dataclass(frozen=True)
class TuningRecording:
    """One recording, whose `fixed` labels keep their thresholds. The large parts load on demand."""

    evidence: Callable[[], Evidence]
    transcript: Callable[[], Transcript]
    rules: Rules
    truth: Sequence[Event]
    coverage: Coverage
    fixed: Collection[str] = ()

    def moves(self, thresholds: Thresholds) -> dict[str, float]:
        """Those that would change here: only where the truth covers the label."""
        now = self.rules.thresholds
        return {
            label: value
            for label, value in thresholds.items()
            if label in self.coverage.lanes and label not in self.fixed and now[label] != value
        }

    def score(self, options: Sequence[Thresholds], labels: Collection[str]) -> list[Tally | None]:
        """`None` for an option that raises new tokens, whose fate hangs on words not yet heard."""
        evidence, transcript = self.evidence(), self.transcript()
        wanted = {label: rule for label, rule in self.rules.labels.items() if label in labels}
        rules, coverage = replace(self.rules, labels=wanted), self.coverage.only(labels)
        truth = list(coverage.clip(self.truth))
        known = unheard_tokens(evidence, rules, transcript.transcribed)
        tallies: list[Tally | None] = []
        for option in options:
            moved = rules.with_thresholds(self.moves(option))
            if unheard_tokens(evidence, moved, [*transcript.transcribed, *known]):
                tallies.append(None)
            else:
                found = detect(evidence, moved, transcript)
                tallies.append(score_segments(Comparison(truth, found, coverage)))
        return tallies


class Best(NamedTuple):
    """The thresholds that change, and the pooled segments without and with all of them."""

    thresholds: dict[str, float]
    before: Tally
    after: Tally


def best_thresholds(trials: Sequence[TuningRecording], progress: Progress = no_progress) -> Best:
    """One threshold a label for all recordings, by pooled segment F1.

    Labels that compete for a frame are judged together: a move must raise the sum of their F1 and
    leave none below where it began.
    """
    rules = trials[0].rules
    everything = {*rules.labels, SILENCE}
    before = _pooled(trials, [{}], everything)[0] or Tally({})
    labels = in_label_order(x for x in rules.labels if before[x].truth and x != SILENCE)
    turns = labels + [x for x in labels if x in rules.exclusive] * (ROUNDS - 1)
    chosen: dict[str, float] = {}
    for index, label in enumerate(turns):
        progress(index / len(turns))
        rivals = set(rules.exclusive) if label in rules.exclusive else {label}
        options = [chosen, *(chosen | {label: value} for value in THRESHOLDS)]
        now, *merits = (_merit(x, before, rivals) for x in _pooled(trials, options, rivals))
        if max(merits) >= now + LEAST_GAIN:
            # Of equally good thresholds, the middle one is the safest on other audio.
            tied = [x for x, merit in zip(THRESHOLDS, merits, strict=True) if merit == max(merits)]
            chosen = chosen | {label: tied[len(tied) // 2]}
    return Best(chosen, before, _pooled(trials, [chosen], everything)[0] or before)


def _pooled(
    trials: Sequence[TuningRecording], options: Sequence[Thresholds], labels: Collection[str]
) -> list[Tally | None]:
    columns = zip(*(trial.score(options, labels) for trial in trials), strict=True)
    return [Tally.pool(filter(None, column)) if None not in column else None for column in columns]


def _merit(tally: Tally | None, before: Tally, labels: Collection[str]) -> float:
    if tally is None:
        return -1.0
    pairs = [(tally[x].f1 or 0.0, before[x].f1 or 0.0) for x in sorted(labels)]
    return sum(now for now, _ in pairs) if all(now >= was for now, was in pairs) else -1.0
