"""Sets a part of the examples aside, to test a fit on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from detection.core.events import Span, spans_of, total_seconds
from detection.engines.base import Example
from detection.engines.examples import marked_labels

PARTS = 4
# Left unused beside held-out time, because engines hear a little to each side of a frame.
GUARD = 1.0
# A cut moves to the end of a new label's example unless that is longer than this.
LONGEST_UNCUT = 15.0


@dataclass(frozen=True)
class Split:
    seen: list[Example]
    unseen: list[Example]


def hold_out(examples: Sequence[Example], new_labels: Collection[str]) -> Split:
    """The quarter of the covered time that leaves the most labels on both sides, new ones first."""

    def merit(split: Split) -> tuple[int, int]:
        on_both = set(marked_labels(split.seen)) & set(marked_labels(split.unseen))
        return len(on_both.intersection(new_labels)), len(on_both)

    length = sum(total_seconds(example.coverage.spans) for example in examples) / PARTS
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
