"""Adapts a detector to a user's recordings, and measures the gain on held-out audio."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from detection.core.detector import Weights
from detection.core.errors import TrainingError
from detection.core.events import SAMPLE_RATE, Event, Span, spans_of, total_seconds
from detection.core.labels import in_label_order
from detection.core.runtime import Progress, Runtime, no_progress
from detection.engines import Engine, Example, blocks_with_progress, load_engine, marked_labels
from detection.engines.evidence_builder import EvidenceBuilder
from detection.evaluation.comparison import Comparison, Json, Tally
from detection.evaluation.event_based import score_overlap
from detection.evaluation.time_based import score_segments
from detection.evaluation.wording import some, table
from detection.interpret.events import detect

# A smaller difference in F1 counts as none.
NOTICEABLE = 0.005
LEAST_SECONDS = 30.0
LEAST_MARKED_SECONDS = 1.0
# A new label needs an example to test on and two to learn from, and time without it.
LEAST_EXAMPLES = 3
LEAST_SECONDS_WITHOUT = 10.0
MOST_NEW_LABELS = 20
MOST_REASONS = 6
FIXED_LABEL_ENGINES = ("bic",)
# One of so many parts is held out.
PARTS = 4
# Left unused beside held-out time, because engines hear a little to each side of a frame.
GUARD = 1.0
# A cut moves to the end of a new label's example unless that is longer than this.
LONGEST_UNCUT = 15.0
# Audio heard on each side of the held-out time, for the engine's level and context.
CONTEXT = 30


class Split(NamedTuple):
    seen: list[Example]
    unseen: list[Example]


def hold_out(examples: Sequence[Example], new_labels: Collection[str]) -> Split:
    """The quarter of the covered time that leaves the most labels on both sides, new ones first."""

    def merit(split: Split) -> tuple[int, int]:
        on_both = set(marked_labels(split.seen)) & set(marked_labels(split.unseen))
        return len(on_both.intersection(new_labels)), len(on_both)

    length = _covered_seconds(examples) / PARTS
    quarters = (Span(part * length, (part + 1) * length) for part in reversed(range(PARTS)))
    return max((_split(examples, quarter, new_labels) for quarter in quarters), key=merit)


def _split(examples: Sequence[Example], part: Span, new_labels: Collection[str]) -> Split:
    """`part` counts covered seconds, through one example after another."""
    seen, unseen, before = [], [], 0.0
    for example in examples:
        whole = [x for x in spans_of(example.events, *new_labels) if x.duration <= LONGEST_UNCUT]
        held = []
        for span in example.coverage.spans:
            cuts = (span.start + time - before for time in (part.start, part.end))
            start, end = (min(max(_outside(whole, cut), span.start), span.end) for cut in cuts)
            held += [Span(start, end)] if end - start >= GUARD else []
            before += span.duration
        guarded = [Span(span.start - GUARD, span.end + GUARD) for span in held]
        seen.append(replace(example, coverage=example.coverage.without(guarded)))
        unseen.append(replace(example, coverage=example.coverage.within(held)))
    return Split(*([example for example in side if example.coverage] for side in (seen, unseen)))


def _outside(examples: Sequence[Span], cut: float) -> float:
    near = (span for span in examples if span.start - GUARD < cut < span.end + GUARD)
    return next((span.end + GUARD for span in near), cut)


class LabelPlan(NamedTuple):
    """`examples` cover only what can be learned; `notes` say what was left out, and why."""

    examples: list[Example]
    labels: list[str]
    notes: list[str]


def plan_labels(weights: Weights, examples: Sequence[Example]) -> LabelPlan:
    """What the ground truth is enough for. Raises `TrainingError` if nothing can be learned."""
    if (seconds := _covered_seconds(examples)) < LEAST_SECONDS:
        raise TrainingError(
            f"The ground truth covers {int(seconds)} s of audio, and training needs at least"
            f" {LEAST_SECONDS:.0f} s. Annotate more, or add another recording."
        )
    labels: list[str] = []
    notes = []
    for label in marked_labels(examples):
        if lack := _lack(label, weights, examples, labels):
            notes.append(f"“{label}” {lack}.")
        else:
            labels.append(label)
    if len(notes) > MOST_REASONS:
        notes[MOST_REASONS:] = [f"{len(notes) - MOST_REASONS} more labels are left out."]
    if not labels:
        reasons = " ".join(notes) or "The ground truth marks no sound in the time that it covers."
        raise TrainingError(f"There is nothing to learn. {reasons}")
    known = {*labels, *weights.labels}
    narrowed = [replace(x, coverage=x.coverage.only(known)) for x in examples]
    return LabelPlan([x for x in narrowed if x.coverage], labels, notes)


def _lack(label: str, weights: Weights, examples: Sequence[Example], taken: list[str]) -> str:
    if label in weights.labels:
        return ""
    spans = [span for example in examples for span in example.marked_spans(label)]
    marked = sum(span.duration for span in spans)
    if weights.engine in FIXED_LABEL_ENGINES:
        return f"cannot be learned by the {weights.engine} engine; neural and svm learn any label"
    if len(spans) < LEAST_EXAMPLES:
        return (
            f"is marked {'once' if len(spans) == 1 else 'twice'}; a new label needs at least"
            f" {LEAST_EXAMPLES} separate examples, and five work well"
        )
    if marked < LEAST_MARKED_SECONDS:
        return f"is marked for {marked:.1f} s in all, and needs {LEAST_MARKED_SECONDS:.0f} s"
    covered = sum(total_seconds(x.coverage.spans_of(label)) for x in examples)
    if covered - marked < LEAST_SECONDS_WITHOUT:
        return f"needs at least {LEAST_SECONDS_WITHOUT:.0f} s of annotated audio without it"
    if len(set(taken) - set(weights.labels)) >= MOST_NEW_LABELS:
        return f"is left out, as a detector learns at most {MOST_NEW_LABELS} new labels"
    return ""


class Figures(NamedTuple):
    segment: Tally
    overlap: Tally

    def mean_f1(self, labels: Sequence[str]) -> float:
        """By segments, over those labels that occur. One that is never found scores 0."""
        scores = [self.segment[x].f1 or 0.0 for x in labels if self.overlap[x].truth]
        return fmean(scores) if scores else 0.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainedDetector(Weights):
    """Fitted on all `seconds`. The figures come from a trial fit without the held-out time.

    `held_out` has a row for each label: its count of true `events`, and its F1 by one-second
    segments and by events, `before` and `after`. An F1 is `None` where it is undefined, or where
    the detector lacks the label. `mean_f1` is the trial fit's, to compare with `baseline_f1`.
    """

    held_out: list[Json]
    seconds: float
    held_out_seconds: float
    notes: list[str]
    mean_f1: float
    baseline_f1: float

    @property
    def warnings(self) -> list[str]:
        worse = some([row["label"] for row in self.held_out if (gain(row) or 0) < 0])
        text = f"On the held-out time it is worse than the detector that it started from: {worse}."
        return self.notes + [text] * is_worse(self.held_out)

    def __repr__(self) -> str:
        rows = [["label", "events", "seconds before", "after", "events before", "after"]]
        for label, events, *f1s in map(dict.values, self.held_out):
            rows.append([label, str(events), *("–" if x is None else f"{x:.2f}" for x in f1s)])
        title = f"F1 on {self.held_out_seconds:.0f} s that a trial fit did not see:"
        return "\n".join([title, *table(rows)])


def gain(row: Json) -> float | None:
    """In F1 by segments, for a row of `TrainedDetector.held_out`."""
    if not row["events"] or row["after"] is None:
        return None
    change = row["after"] - (row["before"] or 0)
    return 0.0 if abs(change) < NOTICEABLE else change


def is_worse(held_out: Sequence[Json]) -> bool:
    return sum(gain(row) or 0 for row in held_out) < -NOTICEABLE


def adapt_and_test(
    weights: Weights,
    examples: Sequence[Example],
    runtime: Runtime,
    stage: Callable[[str], Progress],
    baseline: Weights | None = None,
) -> TrainedDetector:
    """`stage` gives the progress callback for each named step."""
    examples = _within_audio(examples, stage("1 of 5: reading the audio"))
    plan = plan_labels(weights, examples)
    split = hold_out(plan.examples, set(plan.labels) - set(weights.labels))
    engine = load_engine(weights, runtime)
    trial = load_engine(engine.adapt(split.seen, stage("2 of 5: a trial fit")), runtime)
    unseen = _with_every_label(split.unseen, examples)
    before = to_beat = score_examples(engine, unseen, stage("3 of 5: testing the starting one"))
    if baseline and baseline.sha256 != weights.sha256:
        testing = stage("3 of 5: testing the one to beat")
        to_beat = score_examples(load_engine(baseline, runtime), unseen, testing)
    after = score_examples(trial, unseen, stage("4 of 5: testing the trial fit"))
    labels = sorted({label for example in unseen for label in example.coverage.labels})
    final = engine.adapt(plan.examples, stage("5 of 5: the final fit"))
    return TrainedDetector(
        **{field.name: getattr(final, field.name) for field in fields(Weights)},
        held_out=[_row(x, before, after, x in weights.labels) for x in in_label_order(plan.labels)],
        seconds=_covered_seconds(plan.examples),
        held_out_seconds=_covered_seconds(split.unseen),
        notes=plan.notes,
        mean_f1=after.mean_f1(labels),
        baseline_f1=to_beat.mean_f1(labels),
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
    """A label that this engine cannot learn still counts, since the baseline may know it."""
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
        builder.add_scores(reading)
    found = detect(builder.evidence(), engine.weights.rules) if builder.samples else []
    return [replace(e, span=Span(e.span.start + start, e.span.end + start)) for e in found]


def _row(label: str, before: Figures, after: Figures, known: bool) -> Json:
    row = {"label": label, "events": after.overlap[label].truth}
    for key, was, now in zip(("", "events_"), before, after, strict=True):
        row |= {f"{key}before": was[label].f1 if known else None, f"{key}after": now[label].f1}
    return row


def _covered_seconds(examples: Sequence[Example]) -> float:
    return sum(total_seconds(example.coverage.spans) for example in examples)
