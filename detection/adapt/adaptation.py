"""Adapts a detector to a user's recordings, and measures the gain on held-out audio."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from detection.adapt import NOTICEABLE
from detection.adapt.holding_out import hold_out
from detection.adapt.label_plan import plan_labels
from detection.core.events import SAMPLE_RATE, Event, Span, total_seconds
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.weights import Weights
from detection.engines import load_engine
from detection.engines.base import Engine, Example
from detection.engines.evidence_builder import EvidenceBuilder
from detection.engines.examples import blocks_with_progress
from detection.interpret.decisions import detect
from detection.evaluation.comparison import Comparison
from detection.evaluation.counts import Tally
from detection.evaluation.evaluation import in_label_order
from detection.evaluation.overlap import score_overlap
from detection.evaluation.segment import score_segments

# Audio heard on each side of the held-out time, for the engine's level and context.
CONTEXT = 30


@dataclass(frozen=True)
class Figures:
    segment: Tally
    overlap: Tally

    def mean_f1(self, labels: Sequence[str]) -> float:
        """By segments, over those labels that occur. One that is never found scores 0."""
        scores = [self.segment[x].f1 or 0.0 for x in labels if self.overlap[x].truth]
        return fmean(scores) if scores else 0.0


@dataclass(frozen=True)
class Change:
    """One label's F1 by one-second segments and by events, and its count of true `events`.

    A figure is `None` where it is undefined, or where the detector lacks the label.
    """

    label: str
    events: int
    before: float | None
    after: float | None
    events_before: float | None
    events_after: float | None


@dataclass(frozen=True)
class Outcome:
    """`changes` come from a trial fit without the held-out time; `weights` from all of it.

    `mean_f1` is the trial fit's on that time, and `rival_f1` that of the detector to beat.
    """

    weights: Weights
    changes: list[Change]
    seconds: float
    held_out_seconds: float
    notes: list[str]
    mean_f1: float
    rival_f1: float | None

    @property
    def loses(self) -> bool:
        return self.rival_f1 is not None and self.mean_f1 < self.rival_f1 - NOTICEABLE


def adapt_and_test(
    weights: Weights,
    examples: Sequence[Example],
    runtime: Runtime,
    stage: Callable[[str], Progress],
    rival: Weights | None = None,
) -> Outcome:
    """`stage` gives the progress callback for each named step."""
    examples = _within_audio(examples, stage("1 of 5: reading the audio"))
    plan = plan_labels(weights, examples)
    split = hold_out(plan.examples, set(plan.labels) - set(weights.labels))
    engine = load_engine(weights, runtime)
    trial = load_engine(engine.adapt(split.seen, stage("2 of 5: a trial fit")), runtime)
    unseen = _with_every_label(split.unseen, examples)
    before = to_beat = score_examples(engine, unseen, stage("3 of 5: testing the built-in"))
    if rival and rival.sha256 != weights.sha256:
        testing = stage("3 of 5: testing the show's default")
        to_beat = score_examples(load_engine(rival, runtime), unseen, testing)
    after = score_examples(trial, unseen, stage("4 of 5: testing the trial fit"))
    labels = sorted({label for example in unseen for label in example.coverage.labels})
    return Outcome(
        engine.adapt(plan.examples, stage("5 of 5: the final fit")),
        [
            _change(label, before, after, known=label in weights.labels)
            for label in in_label_order(plan.labels)
        ],
        _covered_seconds(plan.examples),
        _covered_seconds(split.unseen),
        plan.notes,
        after.mean_f1(labels),
        to_beat.mean_f1(labels) if rival else None,
    )


def score_examples(
    engine: Engine, examples: Sequence[Example], progress: Progress = no_progress
) -> Figures:

    def compare(done: int, example: Example) -> Comparison:
        found = _detect(engine, example, lambda part: progress((done + part) / len(examples)))
        return Comparison(example.events, found, example.coverage)

    comparisons = [compare(done, example) for done, example in enumerate(examples)]
    return Figures(*(Tally.pool(map(way, comparisons)) for way in (score_segments, score_overlap)))


def _within_audio(examples: Sequence[Example], progress: Progress) -> list[Example]:
    """Truth may run past the end of its audio, and a header may be wrong about where that is."""
    clipped = []
    for example, blocks in blocks_with_progress(examples, progress):
        heard = sum(map(len, blocks)) / SAMPLE_RATE
        clipped.append(replace(example, coverage=example.coverage.cut(heard)))
    return clipped


def _with_every_label(parts: Sequence[Example], examples: Sequence[Example]) -> list[Example]:
    """A label that this engine cannot learn still counts, since a rival may know it."""
    whole = {example.blocks: example.coverage for example in examples}
    return [replace(x, coverage=whole[x.blocks].within(x.coverage.spans)) for x in parts]


def _detect(engine: Engine, example: Example, progress: Progress) -> list[Event]:
    """The events in and around the example's spans; the rest is decoded but not scored."""
    start = max(0, int(min(span.start for span in example.coverage.spans)) - CONTEXT)
    end = int(max(span.end for span in example.coverage.spans)) + CONTEXT
    builder = EvidenceBuilder()

    def wanted() -> Iterator[np.ndarray]:
        first, last, position = start * SAMPLE_RATE, end * SAMPLE_RATE, 0
        for block in example.blocks():
            if len(part := block[max(0, first - position) : last - position]):
                builder.add_audio(part)
                yield part
            position += len(block)
            progress(builder.samples / (last - first))
            if position >= last:
                return

    for reading in engine.score(wanted()):
        builder.add_reading(reading)
    found = detect(builder.evidence(), engine.weights.rules) if builder.samples else []
    return [replace(e, span=Span(e.span.start + start, e.span.end + start)) for e in found]


def _change(label: str, before: Figures, after: Figures, *, known: bool) -> Change:
    return Change(
        label,
        after.overlap[label].truth,
        before.segment[label].f1 if known else None,
        after.segment[label].f1,
        before.overlap[label].f1 if known else None,
        after.overlap[label].f1,
    )


def _covered_seconds(examples: Sequence[Example]) -> float:
    return sum(total_seconds(example.coverage.spans) for example in examples)
