"""The job that scores a report's recordings and stores the snapshot. It changes nothing else."""

from collections import Counter
from importlib.metadata import version

from aedweb.analyses.models.thresholds import tuned_labels
from aedweb.detectors.models import Detector
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import transcribed
from aedweb.reports.models import FORMAT_VERSION, Report, ReportError, ScoredRecording
from aedweb.reports.snapshot import Json
from aedweb.reports.sources import Sources, System, load_analysis, load_truth
from aedweb.reports.summary import caveats
from aedweb.truth.models import GroundTruth
from detection.core.events import SILENCE, TOKEN, Span, total_seconds
from detection.evaluation.comparison import Comparison
from detection.evaluation.evaluate import curves_of, evaluate
from detection.evaluation.event_based import outcomes
from detection.evaluation.metrics import in_label_order
from detection.evaluation.scorecard import Scorecard, with_intervals
from detection.evaluation.time_based import confusion
from detection.evaluation.tracks import Track
from detection.evaluation.wording import some

Confusion = Counter[tuple[str, str]]


def score_report(run: Run) -> None:
    reports = Report.objects.filter(job=run.job)
    if not (report := reports.first()):
        raise Superseded
    sources = _ready(run, report)
    confusions: list[Confusion] = [Counter() for _ in sources.systems]
    cards, parts = [], []
    for index, recording in enumerate(sources.recordings):
        run.progress("Scoring")(index / len(sources.recordings))
        card, part = _score(report, load_truth(recording), sources.systems, confusions)
        cards.append(card)
        parts.append(part)
    summaries = [part.summary for part in parts]
    results = _pooled(Scorecard.join(cards), sources.systems, summaries, confusions)
    with run.finishing():
        left = Recording.objects.only("pk").in_bulk(report.recording_ids)
        for part in parts:
            part.recording = left.get(part.summary["id"])
        ScoredRecording.objects.bulk_create(parts, batch_size=20)
        reports.update(results=results, format_version=FORMAT_VERSION)


def _ready(run: Run, report: Report) -> Sources:
    chosen = Sources.of(report)
    if chosen.gone:
        raise ReportError(f"Deleted, or without ground truth now: {some(chosen.gone)}.")
    for upload in chosen.uploads:
        if upload.job and not upload.sha256:
            raise ReportError(f"The output of “{upload}” could not be read. {upload.error}")
    # An upgrade may have replaced a detector while the report waited.
    if (sources := chosen.runnable()) != chosen:
        with run.committing():
            Report.objects.filter(pk=report.pk).update(**sources.stored())
            sources.queue_missing_analyses()
    sources.wait_until_settled()
    return sources


def _score(
    report: Report, truth: GroundTruth, systems: list[System], confusions: list[Confusion]
) -> tuple[Scorecard, ScoredRecording]:
    reference = Track(truth.recording.title, truth.events, coverage=truth.coverage)
    detections = [_detections(truth, system) for system in systems]
    card = evaluate(reference, *(track or {} for track, _ in detections), overlap=report.overlap)
    part = ScoredRecording(report=report, summary=_describe(truth), outcomes=[])
    for (track, facts), system, total in zip(detections, card.systems, confusions, strict=True):
        own, rows = None, None
        if track and (scored := system.parts[0]):
            comparison = Comparison(truth.events, track.events, truth.coverage.only(scored.labels))
            total.update(confusion(comparison))
            figures = with_intervals([scored.evaluation], scored.labels, report.overlap)
            own = facts | {"figures": figures}
            rows = sorted(
                [*_rounded(x.span), x.label, x.is_truth, x.kind, round(x.overlap, 3)]
                for x in outcomes(comparison, report.overlap)
            )
        part.summary["detectors"].append(own)
        part.outcomes.append(rows)
    return card, part


def _detections(truth: GroundTruth, system: System) -> tuple[Track | None, Json]:
    """With facts for the recording's summary. An uploaded system may have no output."""
    from detection.evaluation.thresholds import score_curves, unheard_tokens

    recording = truth.recording
    facts: Json = {"rules": None, "tuned": [], "trained_on_it": False}
    if isinstance(system, Detector):
        analysis = load_analysis(recording, system)
        evidence, (rules, events) = analysis.load_evidence(), analysis.load_detections()
        curves, tuned = score_curves(evidence, rules), tuned_labels(recording, system)
        facts = {
            "rules": rules.to_json(),
            "tuned": [label for label in truth.labels if label in tuned],
            "trained_on_it": recording.sha256 in system.trained_on,
            "tokens_without_words": TOKEN in truth.labels
            and bool(unheard_tokens(evidence, rules, transcribed(recording))),
        }
    elif output := system.outputs.filter(recording=recording).first():
        events = output.events
        curves = curves_of(events, system.labels) if system.has_scores else {}
    else:
        return None, facts
    return Track(recording.title, events, labels=system.labels, curves=curves), facts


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
    card: Scorecard, systems: list[System], summaries: list[Json], confusions: list[Confusion]
) -> Json:
    covered = in_label_order(label for each in summaries for label in each["truth"]["labels"])
    known = [set(system.labels) for system in systems]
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
        for index, system in enumerate(systems)
    ]
    return {
        "aedweb_version": version("aedweb"),
        "labels": covered,
        "not_covered": in_label_order(set().union(*known) - {*covered, SILENCE}),
        "seconds_scored": round(sum(each["seconds_scored"] for each in summaries), 3),
        "warnings": list(caveats(summaries, [each.versioned_name for each in systems])),
        "detectors": detectors,
        "comparison": comparison,
    }


def _identity(system: System) -> Json:
    """An uploaded system has a `system_id` in place of an `id`."""
    own: Json = {"id": None, "system_id": system.pk, "engine": "uploaded"}
    if isinstance(system, Detector):
        own = {"id": system.pk, "engine": system.engine}
    return own | {"name": system.name, "version": system.version, "sha256": system.sha256}


def _rounded(span: Span) -> list[float]:
    return [round(span.start, 3), round(span.end, 3)]
