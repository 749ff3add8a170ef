"""`evaluate`, and the scorecard that it fills. The site also fills one by `score_recording`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from detection.core.coverage import Coverage
from detection.core.errors import AnnotationError
from detection.core.events import SILENCE, Event, Span
from detection.core.labels import Spellings
from detection.evaluation.bootstrap import POOLED, Bootstrap, block_cuts, paired_differences
from detection.evaluation.comparison import Comparison, Json
from detection.evaluation.curves import Curve, score_curves
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.metrics import TALLIES, Evaluation, evaluate_one, in_label_order, pool
from detection.evaluation.threshold_free import Ranked, Ranking, rank
from detection.evaluation.tracks import Missing, Track, Tracks, only_recording, pair_up, read_tracks
from detection.evaluation.wording import AVERAGE, MEASURES, as_text, some

ALL_LABELS = "all"


class Output(NamedTuple):
    """What a system found in one recording, and the `labels` that it knows, if not all.

    A label's scores over time are in `curves`, or else are its events' if it `has_scores`.
    """

    events: Sequence[Event]
    labels: Collection[str] | None = None
    has_scores: bool = False
    curves: Mapping[str, Curve] = {}
    duration: float = 0.0

    def respelled(self, spell: Spellings) -> "Output":
        return self._replace(
            events=spell.of_events(self.events),
            labels=None if self.labels is None else spell.of_labels(self.labels),
            curves={spell(label): curve for label, curve in self.curves.items()},
        )


class Scored(NamedTuple):
    """One system in one recording. `on_shared` counts only the labels that every system knows."""

    labels: list[str]
    evaluation: Evaluation
    on_shared: Evaluation
    ranked: dict[str, Ranked]


@dataclass
class SystemScores:
    """`parts` has an item for each recording, with `None` for one that was not scored."""

    name: str
    parts: list[Scored | None] = field(default_factory=list)
    without_detections: list[str] = field(default_factory=list)
    without_truth: list[str] = field(default_factory=list)

    @property
    def scored(self) -> list[Scored]:
        return [part for part in self.parts if part]

    @property
    def labels(self) -> list[str]:
        return in_label_order(label for part in self.scored for label in part.labels)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(part.ranked for part in self.scored)


@dataclass(repr=False)
class Scorecard:
    """`rows` and `differences` are lists of flat dictionaries, ready for a DataFrame."""

    systems: list[SystemScores]
    overlap: float
    warnings: list[str]

    @cached_property
    def figures(self) -> list[Json]:
        """For each system, every protocol's figures with their intervals."""
        return [
            with_intervals([part.evaluation for part in system.scored], system.labels, self.overlap)
            | {"threshold_free": system.ranking.to_json()}
            for system in self.systems
        ]

    @cached_property
    def rows(self) -> list[Json]:
        return [
            {"system": system.name, **flat(row)}
            for system, figures in zip(self.systems, self.figures, strict=True)
            for row in _rows(figures)
        ]

    @property
    def differences(self) -> list[Json]:
        return [
            flat(row) | {key: self.systems[row[key]].name for key in ("first", "second")}
            for row in self.comparison["differences"]
        ]

    @cached_property
    def comparison(self) -> Json:
        """The systems on the recordings and labels that all of them have."""
        common = list(filter(all, zip(*(x.parts for x in self.systems), strict=True)))
        sides = [[parts[index] for parts in common] for index in range(len(self.systems))]
        bootstraps = [Bootstrap([x.evaluation for x in side], i) for i, side in enumerate(sides)]
        known = [{label for part in side for label in part.labels} for side in sides]
        shared = in_label_order(set.intersection(*known))
        ranked = set(shared).intersection(*filter(None, (x.ranking.segments for x in self.systems)))
        systems = []
        for system, side in zip(self.systems, sides, strict=True):
            figures = with_intervals([part.on_shared for part in side], shared, self.overlap)
            is_whole = len(side) == len(system.scored)
            ranking = system.ranking if is_whole else Ranking(part.ranked for part in side)
            pooled = {protocol: figures[protocol]["overall"] for protocol in TALLIES}
            systems.append(pooled | {"threshold_free": ranking.to_json(ranked)})
        return {
            "recordings": len(common),
            "labels": shared,
            "bootstrap": bootstraps[0].to_json(),
            "systems": systems,
            "differences": list(paired_differences(bootstraps, known)),
        }

    def to_dict(self) -> Json:
        """What `aedweb evaluate --json` prints."""
        systems = [
            {
                "name": system.name,
                **figures,
                "recordings": len(system.scored),
                "without_detections": system.without_detections,
                "without_truth": system.without_truth,
            }
            for system, figures in zip(self.systems, self.figures, strict=True)
        ]
        if len(systems) == 1:
            return systems[0] | {"warnings": self.warnings}
        return {"systems": systems, "comparison": self.comparison, "warnings": self.warnings}

    def __repr__(self) -> str:
        return "\n".join(as_text(self.to_dict()))


def with_intervals(parts: Sequence[Evaluation], labels: list[str], overlap: float) -> Json:
    figures, bootstrap = pool(parts, overlap).to_json(labels), Bootstrap(parts)
    bootstrap.add_intervals(figures)
    return figures | {"bootstrap": bootstrap.to_json()}


def _rows(figures: Json) -> Iterator[Json]:
    for metric in TALLIES:
        yield from tally_rows(metric, figures[metric])
    for metric, (_, ratio) in MEASURES.items():
        if figures[metric][ratio] is not None:
            yield {"metric": metric, "label": POOLED, **figures[metric]}
    yield from threshold_free_rows(figures["threshold_free"])


def tally_rows(metric: str, tally: Json) -> Iterator[Json]:
    named = [*tally["labels"].items(), (POOLED, tally["overall"]), (AVERAGE, tally["average"])]
    for label, row in named:
        yield {"metric": metric, "label": label, "protocol": tally["protocol"], **row}


def threshold_free_rows(scores: Json | None) -> Iterator[Json]:
    if scores:
        mean = {"average_precision": scores["mean_average_precision"]}
        mean |= {key: scores[key] for key in ("psds1", "psds2")}
        named = scores["labels"] | {AVERAGE: mean}
        yield from ({"metric": "threshold_free", "label": x, **row} for x, row in named.items())


def flat(row: Json) -> Json:
    """Each interval becomes two columns."""
    columns: Json = {}
    for key, value in row.items():
        if key.endswith("_interval"):
            ends = (key.replace("interval", end) for end in ("low", "high"))
            columns |= dict(zip(ends, value or (None, None), strict=True))
        elif key not in ("protocol", "label_counts"):
            columns[key] = value
    return columns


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
    out ("skip") or counts as missed ("miss"). Without `missing` it is refused, except in a single
    table, which has no rows where nothing was detected. A result of `analyze` is ranked by its
    score curves.
    """
    sources = [estimate, *others]
    if not 0 <= overlap < 1:
        raise ValueError("overlap must be at least 0 and less than 1.")
    if missing not in (None, "skip", "miss"):
        raise ValueError('missing must be "skip" or "miss".')
    if names and len(names) != len(sources):
        raise ValueError(f"There are {len(sources)} systems, but {len(names)} names.")
    spell = Spellings()
    truth, *outputs = (_read(source, unit, spell) for source in (reference, *sources))
    warnings = [warning for side in (truth, *outputs) for warning in side.warnings]
    # Before one recording is picked: the others show which labels were annotated.
    chosen, extra = (set(map(spell, _as_set(x))) for x in (labels, extra_labels))
    covered = _covered_labels(truth, outputs, chosen, extra, warnings)
    if recording is not None:
        truth, *outputs = (only_recording(recording, side) for side in (truth, *outputs))
    systems, pairings = [], []
    for name, output in zip(names or _names(sources), outputs, strict=True):
        try:
            pairings.append(pairing := pair_up(truth, output, missing))
        except AnnotationError as error:
            raise AnnotationError(f"{name}: {error}" if others else str(error)) from error
        systems.append(SystemScores(name, [], pairing.without_detections, pairing.without_truth))
        warnings += [f"{name}: {text}" if others else text for text in pairing.warnings]
    have_scores = [
        any(x.result for x in side.tracks) or has_scores(x.events for x in side.tracks)
        for side in outputs
    ]
    for track in truth.tracks:
        coverage = Coverage.of(covered).without(track.unannotated)
        partners = zip((x.partners.get(track) for x in pairings), have_scores, strict=True)
        found = [_output(x, has, spell) if x else None for x, has in partners]
        scored = score_recording(track.events, coverage, found, overlap)
        for system, part in zip(systems, scored, strict=True):
            system.parts.append(part)
    return Scorecard(systems, overlap, warnings)


def _read(source: Any, unit: str | None, spell: Spellings) -> Tracks:
    side = read_tracks(source, unit)
    given = source.values() if isinstance(source, Mapping) else [source] * len(side.tracks)
    for track, each in zip(side.tracks, given, strict=True):
        track.events = spell.of_events(track.events)
        track.result = each if hasattr(each, "evidence") else None
    return side


def _output(track: Track, scored: bool, spell: Spellings) -> Output:
    if not (result := track.result):
        return Output(track.events, has_scores=scored)
    curves = score_curves(result.evidence, result.rules)
    return Output(track.events, None, scored, curves, result.duration).respelled(spell)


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
    last = max([last, *(output.duration for output in given)])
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
        curves = dict(output.curves)
        if output.has_scores:
            curves |= _curves_of(output.events, set(known.labels) - set(curves))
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
