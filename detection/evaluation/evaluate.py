"""`evaluate`, and the scorecard that it fills. The site fills one by `Scorecard.add`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from detection.core.coverage import Coverage
from detection.core.errors import AnnotationError
from detection.core.events import SILENCE, Event, Span
from detection.core.labels import Spellings, in_label_order
from detection.evaluation import metrics
from detection.evaluation.comparison import Comparison, Json, Lane
from detection.evaluation.event_based import DEFAULT_OVERLAP, compare_lanes
from detection.evaluation.metrics import TALLIES, Bootstrap, Evaluation, with_intervals
from detection.evaluation.threshold_free import Curve, Ranked, Ranking, rank, score_curves
from detection.evaluation.time_based import confusion
from detection.evaluation.tracks import Missing, Track, Tracks, only_recording, pair_up, read_tracks
from detection.evaluation.wording import as_text, figure_rows, flat, some

ALL_LABELS, NONE = "all", "(nothing)"


class Output(NamedTuple):
    """What a system found in one recording, and the `labels` that it knows, if not all.

    A label's scores over time are in `curves`, or else are its events' if it `has_scores`.
    """

    events: Sequence[Event]
    labels: Collection[str] | None = None
    has_scores: bool = False
    curves: Mapping[str, Curve] = {}
    duration: float = 0.0

    def known(self, coverage: Coverage) -> Coverage:
        return coverage if self.labels is None else coverage.only(self.labels)

    def curves_of(self, labels: Collection[str]) -> Mapping[str, Curve]:
        if not self.has_scores:
            return self.curves
        lanes = defaultdict(list)
        for event in self.events:
            lanes[event.label].append(event)
        lacking = set(labels).difference(self.curves, [SILENCE])
        return {**self.curves, **{label: Curve.of_events(lanes[label]) for label in lacking}}

    def respelled(self, spell: Spellings) -> "Output":
        return self._replace(
            events=spell.of_events(self.events),
            labels=None if self.labels is None else spell.of_labels(self.labels),
            curves={spell(label): curve for label, curve in self.curves.items()},
        )


class Scored(NamedTuple):
    """One system in one recording. `on_shared` counts only the labels that every system knows."""

    recording: str
    labels: list[str]
    lanes: list[Lane]
    evaluation: Evaluation
    on_shared: Evaluation
    ranked: dict[str, Ranked]


@dataclass
class SystemScores:
    """`parts` has an item for each recording, with `None` for one that was not scored."""

    name: str
    parts: list[Scored | None] = field(default_factory=list)
    unpaired: Json = field(default_factory=dict)

    @property
    def scored(self) -> list[Scored]:
        return [part for part in self.parts if part]

    @property
    def labels(self) -> list[str]:
        return in_label_order(label for part in self.scored for label in part.labels)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(part.ranked for part in self.scored)

    @property
    def confusions(self) -> Counter[tuple[str, str]]:
        return sum((Counter(confusion(part.lanes)) for part in self.scored), Counter())


@dataclass(repr=False)
class Scorecard:
    """`rows`, `differences`, `errors`, `confusions` and `curves` are ready for a DataFrame."""

    systems: list[SystemScores]
    overlap: float
    warnings: list[str]

    def add(
        self, name: str, truth: Sequence[Event], coverage: Coverage, found: Sequence[Output | None]
    ) -> None:
        """Scores each system in one recording, all with the same blocks of time."""
        given = [output for output in found if output]
        events = chain(truth, *(output.events for output in given))
        ends = chain((event.span.end for event in events), (x.duration for x in given))
        last = max(ends, default=0.0)
        spans = coverage.spans
        if spans and spans[-1].end == float("inf"):
            spans = [*spans[:-1], Span(spans[-1].start, max(last, spans[-1].start))]
        cuts = metrics.block_cuts(spans)
        shared = set(coverage.labels).intersection(*(x.known(coverage).labels for x in given))
        for system, output in zip(self.systems, found, strict=True):
            if output is None:
                system.parts.append(None)
                continue
            known = output.known(coverage)
            comparison = Comparison(truth, output.events, known, end=last)
            whole = on_shared = metrics.evaluate_one(comparison, self.overlap, cuts)
            if shared != set(known.labels):
                narrowed = Comparison(truth, output.events, known.only(shared), end=last)
                on_shared = metrics.evaluate_one(narrowed, self.overlap, cuts)
            lanes, ranked = comparison.lanes(), rank(comparison, output.curves_of(known.labels))
            system.parts.append(Scored(name, known.labels, lanes, whole, on_shared, ranked))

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
            for row in figure_rows(figures)
        ]

    @property
    def differences(self) -> list[Json]:
        return [
            flat(row) | {key: self.systems[row[key]].name for key in ("first", "second")}
            for row in self.comparison["differences"]
        ]

    @cached_property
    def errors(self) -> list[Json]:
        """The time that is missed or falsely detected, longest first in each recording."""
        return [
            {"system": system.name, "recording": part.recording, "start": x.span.start}
            | {"end": x.span.end, "label": x.label, "error": x.kind, "boundary": x.is_boundary}
            for system in self.systems
            for part in system.scored
            for x in compare_lanes(part.lanes)[1]
        ]

    @cached_property
    def confusions(self) -> list[Json]:
        return [
            {"system": x.name, "truth": true or NONE, "found": found or NONE, "seconds": seconds}
            for x in self.systems
            for (true, found), seconds in x.confusions.items()
        ]

    @cached_property
    def curves(self) -> list[Json]:
        """Precision, recall and F1 by segments at each threshold, for systems that have scores."""
        return [
            {"system": system.name, "label": curve["label"], **point}
            for system in self.systems
            for curve in system.ranking.curves()
            for point in curve["points"]
        ]

    @cached_property
    def comparison(self) -> Json:
        """The systems on the recordings and labels that all of them have."""
        common = list(filter(all, zip(*(x.parts for x in self.systems), strict=True)))
        sides = [[parts[index] for parts in common] for index in range(len(self.systems))]
        bootstraps = [Bootstrap([x.evaluation for x in side], i) for i, side in enumerate(sides)]
        known = [{label for part in side for label in part.labels} for side in sides]
        shared = in_label_order(set.intersection(*known))
        ranked = set(shared).intersection(*filter(None, (x.ranking.labels for x in self.systems)))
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
            "differences": list(metrics.paired_differences(bootstraps, known)),
        }

    def to_dict(self) -> Json:
        """What `aedweb evaluate --json` prints."""
        systems = [
            {"name": system.name, **figures, "recordings": len(system.scored), **system.unpaired}
            for system, figures in zip(self.systems, self.figures, strict=True)
        ]
        if len(systems) == 1:
            return systems[0] | {"warnings": self.warnings}
        return {"systems": systems, "comparison": self.comparison, "warnings": self.warnings}

    def __repr__(self) -> str:
        return "\n".join(as_text(self.to_dict()))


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

    Each side is a file, a folder, a zip, events, results, or a mapping from recordings' names.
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
    truth, *outputs = (read_tracks(source, unit) for source in (reference, *sources))
    for track in (track for side in (truth, *outputs) for track in side.tracks):
        track.events = spell.of_events(track.events)
    warnings = [warning for side in (truth, *outputs) for warning in side.warnings]
    # Before one recording is picked: the others show which labels were annotated.
    chosen, extra = (set(map(spell, as_set(x))) for x in (labels, extra_labels))
    covered = _covered_labels(truth, outputs, chosen, extra, warnings)
    if recording is not None:
        truth, *outputs = (only_recording(recording, side) for side in (truth, *outputs))
    systems, pairings = [], []
    for name, output in zip(names or _names(sources), outputs, strict=True):
        try:
            pairings.append(pairing := pair_up(truth, output, missing))
        except AnnotationError as error:
            raise AnnotationError(f"{name}: {error}" if others else str(error)) from error
        systems.append(SystemScores(name, [], pairing.unpaired))
        warnings += [f"{name}: {text}" if others else text for text in pairing.warnings]
    have_scores = [_has_scores(side.tracks) for side in outputs]
    card = Scorecard(systems, overlap, warnings)
    for track in truth.tracks:
        partners = zip((x.partners.get(track) for x in pairings), have_scores, strict=True)
        found = [_output(x, has, spell) if x else None for x, has in partners]
        card.add(track.name, track.events, Coverage.of(covered).without(track.unannotated), found)
    return card


def _output(track: Track, scored: bool, spell: Spellings) -> Output:
    if not hasattr(result := track.source, "evidence"):
        return Output(track.events, has_scores=scored)
    curves = score_curves(result.evidence, result.rules)
    return Output(track.events, None, scored, curves, result.duration).respelled(spell)


def _has_scores(tracks: Sequence[Track]) -> bool:
    """Files without scores give every event the same one."""
    scores = {event.score for track in tracks for event in track.events}
    return len(scores) > 1 or any(hasattr(track.source, "evidence") for track in tracks)


def _covered_labels(
    truth: Tracks, outputs: list[Tracks], chosen: set[str], extra: set[str], warnings: list[str]
) -> set[str]:
    true = {label for track in truth.tracks for label in track.labels}
    detected = {label for side in outputs for track in side.tracks for label in track.labels}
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


def as_set(labels: Collection[str] | None) -> set[str]:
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
