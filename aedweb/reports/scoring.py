"""The job that scores a report's recordings and stores the snapshot."""

from collections import Counter
from importlib.metadata import version
from typing import Any

from aedweb.detectors.models import Detector
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.reports import sources
from aedweb.reports.caveats import caveats
from aedweb.reports.curves import Sweep
from aedweb.reports.models import Report, ScoredRecording
from aedweb.reports.sources import Detections, ReportError
from aedweb.truth.models import GroundTruth
from detection.core.events import SILENCE, Event, Span, total_seconds
from detection.metrics.comparison import Comparison
from detection.metrics.confusion import confusion
from detection.metrics.evaluation import TALLIES, Evaluation, evaluate, in_label_order, pool
from detection.metrics.overlap import outcomes


class _Truth:
    def __init__(self, row: GroundTruth) -> None:
        self.row = row
        self.events = row.events
        self.coverage = row.coverage
        self.spans = self.coverage.spans

    def compare(self, found: list[Event], known: set[str]) -> Comparison:
        return Comparison(self.events, found, self.coverage.only(known))


class _Totals:
    """One detector's counts, gathered recording by recording."""

    def __init__(self, detector: Detector, overlap: float) -> None:
        self.detector, self.overlap = detector, overlap
        self.known: set[str] = set()
        self.evaluations: list[Evaluation] = []
        self.on_shared_labels: list[Evaluation] = []
        self.confusion: Counter[tuple[str, str]] = Counter()
        self.sweep = Sweep()

    def add(self, truth: _Truth, found: Detections, shared: set[str]) -> tuple[dict, list]:
        """The recording's own summary and outcomes."""
        comparison = truth.compare(found.events, found.labels)
        evaluation = evaluate([comparison], self.overlap)
        self.known |= found.labels
        self.evaluations.append(evaluation)
        self.on_shared_labels.append(
            evaluation
            if shared == found.labels
            else evaluate([truth.compare(found.events, shared)], self.overlap)
        )
        self.confusion.update(confusion(comparison))
        evidence = found.analysis.load_evidence()
        transcript = load_transcript(found.analysis.recording)
        self.sweep.add(evidence, transcript, found.rules, truth.events, truth.coverage)
        summary = {
            "rules": found.rules.to_json(),
            "tuned": [label for label in found.tuned if label in truth.row.labels],
            "trained_on_it": truth.row.recording.sha256 in self.detector.trained_on,
            "figures": evaluation.to_json(found.labels.intersection(truth.row.labels)),
        }
        rows = [
            [*_rounded(each.span), each.label, each.is_truth, each.kind, round(each.overlap, 3)]
            for each in sorted(outcomes(comparison, self.overlap))
        ]
        return summary, rows

    def to_json(self, covered: list[str]) -> dict[str, Any]:
        measured = [label for label in covered if label in self.known]
        pooled, shared = (pool(x, self.overlap) for x in (self.evaluations, self.on_shared_labels))
        return {
            "id": self.detector.pk,
            "name": self.detector.name,
            "engine": self.detector.engine,
            "not_measured": [label for label in covered if label not in self.known],
            "figures": pooled.to_json(measured),
            "on_shared_labels": {
                name: getattr(shared, name).to_json([])["overall"] for name in TALLIES
            },
            "confusion": [
                {"truth": true or None, "found": found or None, "seconds": round(seconds, 3)}
                for (true, found), seconds in self.confusion.items()
            ],
            "curves": self.sweep.to_json(measured, pooled.segment),
        }


def score_report(run: Run, report_id: int, thresholds: list[dict[str, float]]) -> None:
    if not (report := Report.objects.filter(pk=report_id).first()):
        raise Superseded
    sources.wait_for_analyses(run, report)
    detectors = Detector.objects.in_bulk(report.detector_ids)
    if len(detectors) < len(report.detector_ids):
        raise ReportError("One of the detectors has been deleted.")
    totals = [_Totals(detectors[pk], report.overlap) for pk in report.detector_ids]
    parts = []
    for index, recording_id in enumerate(report.recording_ids):
        run.progress("Scoring")(index / len(report.recording_ids))
        parts.append(_score_recording(report, recording_id, totals, thresholds))
    results = _pooled([part.summary for part in parts], totals)
    with run.finishing():
        left = Recording.objects.only("pk").in_bulk(report.recording_ids)
        for part, recording_id in zip(parts, report.recording_ids, strict=True):
            part.recording = left.get(recording_id)
        ScoredRecording.objects.bulk_create(parts, batch_size=20)
        Report.objects.filter(pk=report_id).update(results=results)


def _score_recording(
    report: Report, recording_id: int, totals: list[_Totals], thresholds: list[dict[str, float]]
) -> ScoredRecording:
    truth = _Truth(sources.load_truth(recording_id))
    detections = [
        sources.load_detections(truth.row.recording, total.detector, changes)
        for total, changes in zip(totals, thresholds, strict=True)
    ]
    shared = set.intersection(*(found.labels for found in detections))
    scored = [x.add(truth, found, shared) for x, found in zip(totals, detections, strict=True)]
    summary = _describe(truth) | {"detectors": [summary for summary, _ in scored]}
    return ScoredRecording(report=report, summary=summary, outcomes=[rows for _, rows in scored])


def _describe(truth: _Truth) -> dict[str, Any]:
    recording = truth.row.recording
    return {
        "id": recording.pk,
        "title": recording.title,
        "sha256": recording.sha256,
        "duration": recording.duration,
        "seconds_scored": round(total_seconds(truth.spans), 3),
        "truth": {
            "source": truth.row.source,
            "filename": truth.row.filename,
            "labels": in_label_order(truth.row.labels),
            "spans": [_rounded(span) for span in truth.spans],
            "approximate": truth.row.approximate,
            "warnings": truth.row.warnings,
        },
    }


def _pooled(summaries: list[dict[str, Any]], totals: list[_Totals]) -> dict[str, Any]:
    covered = in_label_order(label for each in summaries for label in each["truth"]["labels"])
    known = set.union(*(total.known for total in totals))
    detectors = [total.to_json(covered) for total in totals]
    return {
        "aedweb_version": version("aedweb"),
        "labels": covered,
        "not_covered": in_label_order(known - {*covered, SILENCE}),
        "seconds_scored": round(sum(each["seconds_scored"] for each in summaries), 3),
        "warnings": list(caveats(summaries, [each["name"] for each in detectors])),
        "detectors": detectors,
    }


def _rounded(span: Span) -> list[float]:
    return [round(span.start, 3), round(span.end, 3)]
