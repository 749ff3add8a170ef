"""Whether ground truth is enough to adapt a detector, and what is missing where it is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from detection.core.errors import TrainingError
from detection.core.events import total_seconds
from detection.core.weights import Weights
from detection.engines.base import Example
from detection.engines.examples import marked_labels, marked_spans

LEAST_SECONDS = 30.0
LEAST_MARKED_SECONDS = 1.0
# A new label needs an example to test on and two to learn from, and time without it.
LEAST_EXAMPLES = 3
LEAST_SECONDS_WITHOUT = 10.0
MOST_NEW_LABELS = 20
MOST_REASONS = 6
FIXED_LABEL_ENGINES = ("bic",)


@dataclass(frozen=True)
class LabelPlan:
    """`examples` cover only what can be learned; `notes` say what was left out, and why."""

    examples: list[Example]
    labels: list[str]
    notes: list[str]


def plan_labels(weights: Weights, examples: Sequence[Example]) -> LabelPlan:
    """Raises `TrainingError` if nothing at all can be learned."""
    seconds = sum(total_seconds(example.coverage.spans) for example in examples)
    if seconds < LEAST_SECONDS:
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
    spans = [span for example in examples for span in marked_spans(example, label)]
    marked = sum(span.duration for span in spans)
    if label in weights.labels:
        return ""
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
