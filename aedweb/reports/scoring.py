"""The job that scores a report's recordings and stores the snapshot. It changes nothing else."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from aedweb.common.formatting import label_name
from aedweb.detectors.models import Detector
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.reports import sources
from aedweb.reports.models import FORMAT_VERSION, Report, ReportError, ScoredRecording
from aedweb.reports.sources import Choice, System, queue_missing_analyses, runnable, whole_choice
from aedweb.truth.models import GroundTruth
from detection.core.events import SILENCE, Span, total_seconds
from detection.evaluation.comparison import Comparison
from detection.evaluation.evaluate import evaluate
from detection.evaluation.event_based import outcomes
from detection.evaluation.metrics import in_label_order
from detection.evaluation.scorecard import Scorecard, with_intervals
from detection.evaluation.time_based import confusion
from detection.evaluation.tracks import Track
from detection.evaluation.wording import some

# What a reader must know before quoting a report's figures.

MOST_FILE_WARNINGS = 5
Summary = dict[str, Any]


def caveats(recordings: list[Summary], detector_names: list[str]) -> Iterator[str]:
    for index, name in enumerate(detector_names):
        yield from _about_detector(recordings, index, name)
    yield from _about_truth(recordings)


def _about_detector(recordings: list[Summary], index: int, name: str) -> Iterator[str]:
    def having(fact: str) -> list[Summary]:
        return [each for each in recordings if (each["detectors"][index] or {}).get(fact)]

    if absent := [each for each in recordings if not each["detectors"][index]]:
        yield (
            f"{name} has no output for {_titles(absent)}, so it is scored on"
            f" {len(recordings) - len(absent)} of {len(recordings)} recordings."
        )
    if seen := having("trained_on_it"):
        yield f"{name} was trained on {_titles(seen)}, so its figures are optimistic."
    if wordless := having("tokens_without_words"):
        yield (
            f"{name} judged some reactive tokens in {_titles(wordless)} by sound alone, since that"
            " time has not been transcribed."
        )
    if tuned := having("tuned"):
        labels = in_label_order(x for each in tuned for x in each["detectors"][index]["tuned"])
        where = "this file" if len(recordings) == 1 else f"these files ({_titles(tuned)})"
        yield (
            f"The thresholds of {name} were tuned on {where}, so its figures are optimistic for:"
            f" {', '.join(map(label_name, labels))}."
        )


def _about_truth(recordings: list[Summary]) -> Iterator[str]:
    corrected = GroundTruth.Source.CORRECTED
    if made := [each for each in recordings if each["truth"]["source"] == corrected]:
        yield (
            f"The truth of {_titles(made)} was made by correcting a timeline, which favours the"
            " detector that drew it."
        )
    if rough := [each for each in recordings if each["truth"]["approximate"]]:
        yield (
            f"The truth of {_titles(rough)} has only approximate times, which lowers the overlap"
            " and collar figures most."
        )
    notes = [f"{x['title']}: {warning}" for x in recordings for warning in x["truth"]["warnings"]]
    yield from notes[:MOST_FILE_WARNINGS]
    if len(notes) > MOST_FILE_WARNINGS:
        yield f"The JSON download lists all {len(notes)} warnings about the truth files."


def _titles(recordings: list[Summary]) -> str:
    return some([each["title"] for each in recordings])


Json = dict[str, Any]
Confusion = Counter[tuple[str, str]]


def score_report(run: Run, report_id: int) -> None:
    if not (report := Report.objects.filter(pk=report_id).first()):
        raise Superseded
    choice = _ready(run, report)
    confusions: list[Confusion] = [Counter() for _ in choice.systems]
    cards, parts = [], []
    for index, recording in enumerate(choice.recordings):
        run.progress("Scoring")(index / len(choice.recordings))
        card, part = _score(report, sources.load_truth(recording), choice.systems, confusions)
        cards.append(card)
        parts.append(part)
    results = _pooled(Scorecard.join(cards), choice, [part.summary for part in parts], confusions)
    with run.finishing():
        left = Recording.objects.only("pk").in_bulk(report.recording_ids)
        for part in parts:
            part.recording = left.get(part.summary["id"])
        ScoredRecording.objects.bulk_create(parts, batch_size=20)
        Report.objects.filter(pk=report_id).update(results=results, format_version=FORMAT_VERSION)


def _ready(run: Run, report: Report) -> Choice:
    choice = whole_choice(report)
    for upload in choice.uploads:
        if upload.job and not upload.sha256:
            raise ReportError(f"The output of “{upload}” could not be read. {upload.job.error}")
    # An upgrade may have replaced a detector while the report waited.
    if (detectors := runnable(choice.detectors, choice.recordings)) != choice.detectors:
        choice = choice._replace(detectors=detectors)
        with run.committing():
            Report.objects.filter(pk=report.pk).update(**choice.stored())
            queue_missing_analyses(choice)
    sources.wait_until_settled(choice)
    return choice


def _score(
    report: Report, truth: GroundTruth, systems: list[System], confusions: list[Confusion]
) -> tuple[Scorecard, ScoredRecording]:
    reference = Track(truth.recording.title, truth.events, coverage=truth.coverage)
    detections = [sources.load_detections(truth, system) for system in systems]
    estimates: list[Track | dict] = [found.track if found else {} for found in detections]
    card = evaluate(reference, *estimates, overlap=report.overlap)
    summary = _describe(truth)
    part = ScoredRecording(report=report, summary=summary, outcomes=[])
    for found, system, total in zip(detections, card.systems, confusions, strict=True):
        own, rows = None, None
        if found and (scored := system.parts[0]):
            known = truth.coverage.only(scored.labels)
            comparison = Comparison(reference.events, found.track.events, known)
            total.update(confusion(comparison))
            figures = with_intervals([scored.evaluation], scored.labels, report.overlap)
            own, rows = found.facts | {"figures": figures}, _outcomes(comparison, report.overlap)
        summary["detectors"].append(own)
        part.outcomes.append(rows)
    return card, part


def _outcomes(comparison: Comparison, overlap: float) -> list[list]:
    rows = (
        [*_rounded(each.span), each.label, each.is_truth, each.kind, round(each.overlap, 3)]
        for each in outcomes(comparison, overlap)
    )
    return sorted(rows)


def _describe(truth: GroundTruth) -> Json:
    recording, coverage = truth.recording, truth.coverage
    return {
        "id": recording.pk,
        "title": recording.title,
        "sha256": recording.sha256,
        "duration": recording.duration,
        "seconds_scored": round(total_seconds(coverage.spans), 3),
        "truth": {
            "source": truth.source,
            "filename": truth.filename,
            "labels": in_label_order(coverage.labels),
            "spans": [_rounded(span) for span in coverage.spans],
            "coverage": coverage.to_json(),
            "approximate": truth.approximate,
            "warnings": truth.warnings,
        },
        "detectors": [],
    }


def _pooled(
    card: Scorecard, choice: Choice, summaries: list[Json], confusions: list[Confusion]
) -> Json:
    covered = in_label_order(label for each in summaries for label in each["truth"]["labels"])
    known = [_labels_of(system) for system in choice.systems]
    comparison = dict(card.comparison)
    shared = comparison.pop("systems")
    detectors = [
        {
            **_identity(system),
            "not_measured": [label for label in covered if label not in known[index]],
            "without_output": [x["title"] for x in summaries if not x["detectors"][index]],
            "figures": card.figures[index],
            "on_shared_labels": shared[index],
            "confusion": [
                {"truth": true or None, "found": found or None, "seconds": round(seconds, 3)}
                for (true, found), seconds in confusions[index].items()
            ],
            "curves": card.systems[index].ranking.curves(),
        }
        for index, system in enumerate(choice.systems)
    ]
    return {
        "aedweb_version": version("aedweb"),
        "labels": covered,
        "not_covered": in_label_order(set().union(*known) - {*covered, SILENCE}),
        "seconds_scored": round(sum(each["seconds_scored"] for each in summaries), 3),
        "warnings": list(caveats(summaries, [each.versioned_name for each in choice.systems])),
        "detectors": detectors,
        "comparison": comparison,
    }


def _labels_of(system: System) -> set[str]:
    return {*system.rules.labels, SILENCE} if isinstance(system, Detector) else set(system.labels)


def _identity(system: System) -> Json:
    """An uploaded system has a `system_id` in place of an `id`."""
    own: Json = {"id": None, "system_id": system.pk, "engine": "uploaded"}
    if isinstance(system, Detector):
        own = {"id": system.pk, "engine": system.engine}
    return own | {"name": system.name, "version": system.version, "sha256": system.sha256}


def _rounded(span: Span) -> list[float]:
    return [round(span.start, 3), round(span.end, 3)]
