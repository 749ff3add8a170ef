"""`evaluate` for Python and the command line, and `score_recording` for them and the site."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from detection.core.coverage import Coverage
from detection.core.events import SILENCE, Event, Span
from detection.evaluation.bootstrap import block_cuts
from detection.evaluation.comparison import Comparison
from detection.evaluation.curves import Curve
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.metrics import evaluate_one, in_label_order
from detection.evaluation.scorecard import Scorecard, Scored, SystemScores
from detection.evaluation.threshold_free import rank
from detection.evaluation.tracks import Missing, Tracks, only_recording, pair_up, read_tracks
from detection.evaluation.wording import some

ALL_LABELS = "all"


class Output(NamedTuple):
    """What a system found in one recording, and the `labels` that it knows, if not all.

    Its scores over time are those of its events if it `has_scores`, and otherwise its `curves`.
    """

    events: Sequence[Event]
    labels: Collection[str] | None = None
    has_scores: bool = False
    curves: Mapping[str, Curve] = {}


def evaluate(
    reference: Any,
    estimate: Any,
    *others: Any,
    names: Sequence[str] = (),
    labels: Collection[str] | None = None,
    extra_labels: Collection[str] = (),
    recording: str | None = None,
    overlap: float = DEFAULT_OVERLAP,
    missing: Missing | None = None,
    unit: str | None = None,
) -> Scorecard:
    """Score one or more systems' events against the true ones.

    Each side is a file, a folder, a zip, events, or a mapping from recordings' names to events.
    The labels that the reference uses are scored: `extra_labels` (or "all") adds those that were
    annotated and never occurred, and `labels` replaces them. A recording without output is left
    out ("skip") or counts as missed ("miss"); by default the second only for a single table,
    which has no rows where nothing was detected.
    """
    sources = [estimate, *others]
    if not 0 <= overlap < 1:
        raise ValueError("overlap must be at least 0 and less than 1.")
    if missing not in (None, "skip", "miss"):
        raise ValueError('missing must be "skip" or "miss".')
    if names and len(names) != len(sources):
        raise ValueError(f"There are {len(sources)} systems, but {len(names)} names.")
    truth, *outputs = (read_tracks(source, unit) for source in (reference, *sources))
    warnings = [warning for side in (truth, *outputs) for warning in side.warnings]
    # Before one recording is picked: the others show which labels were annotated.
    covered = _covered_labels(truth, outputs, _as_set(labels), _as_set(extra_labels), warnings)
    if recording is not None:
        truth, *outputs = (only_recording(recording, side) for side in (truth, *outputs))
    pairings = [pair_up(truth, output, missing) for output in outputs]
    systems = []
    for name, pairing in zip(names or _names(sources), pairings, strict=True):
        systems.append(SystemScores(name, [], pairing.without_detections, pairing.without_truth))
        warnings += [f"{name}: {text}" if others else text for text in pairing.warnings]
    have_scores = [has_scores(x.events for x in output.tracks) for output in outputs]
    for track in truth.tracks:
        coverage = Coverage.of(covered).without(track.unannotated)
        partners = zip((x.partners.get(track) for x in pairings), have_scores, strict=True)
        found = [Output(x.events, has_scores=has) if x else None for x, has in partners]
        scored = score_recording(track.events, coverage, found, overlap)
        for system, part in zip(systems, scored, strict=True):
            system.parts.append(part)
    return Scorecard(systems, overlap, warnings)


def has_scores(recordings: Iterable[Iterable[Event]]) -> bool:
    """Files without scores give every event the same one."""
    return len({event.score for events in recordings for event in events}) > 1


def _curves_of(events: Iterable[Event], labels: Iterable[str]) -> dict[str, Curve]:
    lanes = defaultdict(list)
    for event in events:
        lanes[event.label].append(event)
    return {label: Curve.of_events(lanes[label]) for label in labels if label != SILENCE}


def score_recording(
    truth: Sequence[Event], coverage: Coverage, outputs: Sequence[Output | None], overlap: float
) -> Iterator[Scored | None]:
    """Each system in turn, all with the same blocks of time."""
    given = [output for output in outputs if output]
    sides = truth, *(output.events for output in given)
    last = max((event.span.end for events in sides for event in events), default=0.0)
    spans = coverage.spans
    if spans and spans[-1].end == float("inf"):
        spans = [*spans[:-1], Span(spans[-1].start, max(last, spans[-1].start))]
    cuts = block_cuts(spans)
    shared = set(coverage.labels).intersection(*(x.labels for x in given if x.labels is not None))
    for output in outputs:
        if output is None:
            yield None
            continue
        known = coverage if output.labels is None else coverage.only(output.labels)
        comparison = Comparison(truth, output.events, known, end=last)
        evaluation = on_shared = evaluate_one(comparison, overlap, cuts)
        if shared != set(known.labels):
            narrowed = Comparison(truth, output.events, known.only(shared), end=last)
            on_shared = evaluate_one(narrowed, overlap, cuts)
        curves = _curves_of(output.events, known.labels) if output.has_scores else output.curves
        yield Scored(known.labels, evaluation, on_shared, rank(comparison, curves))


def _covered_labels(
    truth: Tracks, outputs: list[Tracks], chosen: set[str], extra: set[str], warnings: list[str]
) -> set[str]:
    true, detected = _labels([truth]), _labels(outputs)
    # Most annotators leave silence unmarked, so a detector that marks it is not wrong.
    unmarked = detected - true - {SILENCE}
    if ALL_LABELS in extra:
        extra = extra - {ALL_LABELS} | unmarked
    if absent := (chosen | extra) - true - detected:
        warnings.append(f"Neither side has the label {some(in_label_order(absent))}.")
    if not chosen and (left_out := unmarked - extra):
        warnings.append(
            f"Not scored, because the truth has none: {some(in_label_order(left_out))}. If they"
            " were annotated and never occur, add them with --labels."
        )
    return (chosen or true) | extra


def _labels(sides: Iterable[Tracks]) -> set[str]:
    return {event.label for side in sides for track in side.tracks for event in track.events}


def _as_set(labels: Collection[str] | None) -> set[str]:
    return {labels} if isinstance(labels, str) else set(labels or ())


def _names(sources: list[Any]) -> list[str]:
    """The shortest of the usual ways to name them that tells them apart."""
    numbered = [f"system {number}" for number in range(1, len(sources) + 1)]
    paths = {i: Path(x) for i, x in enumerate(sources) if isinstance(x, str | PathLike)}
    for name_of in (lambda path: path.resolve().name, str):
        names = [name_of(paths[i]) if i in paths else name for i, name in enumerate(numbered)]
        if len(set(names)) == len(names):
            return names
    return numbered
