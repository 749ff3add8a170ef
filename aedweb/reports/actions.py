"""What pages and the API do to reports, and the job that scores one and stores its snapshot."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from django.db import transaction

from aedweb.analyses.models.analysis import tuned_labels
from aedweb.analyses.status import status_of
from aedweb.common.forms import plain_text
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.recordings.transcripts import transcribed
from aedweb.reports import models
from aedweb.reports.models import Proposal, Report, ReportError, ScoredRecording, UploadedSystem
from aedweb.reports.sources import Sources, System, load_analysis, load_truth
from aedweb.reports.summary import caveats
from aedweb.reports.systems import changed, mapped, meanings_of
from aedweb.truth.annotations import labels_in
from aedweb.truth.models import GroundTruth
from detection.annotations.mapping import LabelMapping, mapping_to_json
from detection.core.events import LABELS, SILENCE, TOKEN, total_seconds
from detection.core.labels import Spellings, in_label_order
from detection.evaluation.comparison import Json
from detection.evaluation.evaluate import Output, Scorecard, SystemScores
from detection.evaluation.event_based import DEFAULT_OVERLAP, outcomes
from detection.evaluation.metrics import with_intervals
from detection.evaluation.threshold_free import score_curves
from detection.evaluation.thresholds import unheard_tokens
from detection.evaluation.wording import some

MAX_RECORDINGS = 500
MAX_DETECTORS = 6


@transaction.atomic
def create_report(
    recordings: Sequence[Recording],
    systems: Sequence[System] = (),
    *,
    overlap: float = DEFAULT_OVERLAP,
    title: str = "",
    missing: str = "",
    after: Iterable[Job] = (),
) -> Report:
    """Queue a report, and the analyses that it lacks. By default it scores the detector on show."""
    recordings = list(dict.fromkeys(recordings))
    if not 0 < len(recordings) <= MAX_RECORDINGS:
        raise ReportError(f"A report needs between 1 and {MAX_RECORDINGS} recordings.")
    if len(systems) > MAX_DETECTORS:
        raise ReportError(f"A report compares at most {MAX_DETECTORS} detectors.")
    truths = GroundTruth.objects.filter(recording__in=recordings)
    annotated = set(truths.values_list("recording", flat=True))
    if lacking := [each.title for each in recordings if each.pk not in annotated]:
        raise ReportError(f"There is no ground truth for {some(lacking)}.")
    systems = list(dict.fromkeys(systems)) or [detector_on_show(recordings[0])]
    detectors = [each for each in systems if isinstance(each, Detector)]
    uploads = [each for each in systems if isinstance(each, UploadedSystem)]
    sources = Sources(recordings, detectors, uploads).runnable()
    sources.check_outputs(missing)
    subject = recordings[0].title if len(recordings) == 1 else f"{len(recordings)} recordings"
    names = " against ".join(map(str, sources.systems))
    title = plain_text(title) or f"{names} on {subject}"[:TITLE_LENGTH]
    awaited = [*after, *sources.queue_missing_analyses(), *(x.job for x in uploads if x.job)]
    job = enqueue(score_report, title=f"Score {title}", lane=Lane.REPORT, after=awaited)
    return Report.objects.create(
        title=title, overlap=overlap, missing=missing, job=job, **sources.stored()
    )


def repeat_report(report: Report, *, overlap: float, after: Iterable[Job] = ()) -> Report:
    """A new report on the same recordings and systems as they are now, without deleted ones."""
    left = Sources.of(report)
    if not left.can_be_scored:
        raise ReportError(f"Nothing is left to score without {some(left.gone)}.")
    # The old title may count or name what is gone.
    same: dict[str, Any] = {"title": "" if left.gone else report.title, "missing": report.missing}
    return create_report(left.recordings, left.systems, overlap=overlap, after=after, **same)


@transaction.atomic
def delete_report(report: Report) -> None:
    # Locked first, as the job does when it stores its result.
    list(Job.objects.select_for_update().filter(pk=report.job_id))
    report.delete()
    orphans = Proposal.objects.filter(report=None, result=None)
    jobs = [report.job_id, *orphans.values_list("job", flat=True)]
    orphans.delete()
    Job.objects.filter(pk__in=jobs).delete()


def detector_on_show(recording: Recording) -> Detector:
    status = status_of(recording)
    analysis = status.current or status.pending
    if analysis and (analysis.detector.is_builtin or not analysis.detector.retired):
        return analysis.detector
    return Detector.objects.default_for(recording.show)


class Entrant(NamedTuple):
    """A system, with what each of its labels means if it is an uploaded one."""

    system: System
    meanings: LabelMapping
    spell: Spellings

    @property
    def labels(self) -> list[str]:
        own = labels_in(self.meanings) if self.meanings else self.system.labels
        return self.spell.of_labels(own)


def score_report(run: Run) -> None:
    """It changes nothing but the report."""
    reports = Report.objects.filter(job=run.job)
    report = reports.get()
    sources = _ready(run, report)
    card = Scorecard([SystemScores(x.versioned_name) for x in sources.systems], report.overlap, [])
    # The detectors' spellings come first, because their thresholds go by them.
    spell = Spellings([*LABELS, *(x for detector in sources.detectors for x in detector.labels)])
    entrants = [Entrant(x, {}, spell) for x in sources.detectors]
    entrants += [Entrant(x, meanings_of(x), spell) for x in sources.uploads]
    parts = []
    for recording in run.each("Scoring", sources.recordings):
        parts.append(_add(card, load_truth(recording, spell), entrants, report.missing))
    results = _pooled(card, entrants, [part.summary for part in parts])
    with run.finishing():
        left = Recording.objects.only("pk").in_bulk(report.recording_ids)
        for part in parts:
            part.report, part.recording = report, left.get(part.summary["id"])
        ScoredRecording.objects.bulk_create(parts, batch_size=20)
        reports.update(results=results, format_version=models.FORMAT_VERSION)


def _ready(run: Run, report: Report) -> Sources:
    chosen = Sources.of(report)
    if chosen.gone:
        raise ReportError(f"Deleted, or without ground truth now: {some(chosen.gone)}.")
    for upload in chosen.uploads:
        if upload.job and not upload.sha256:
            raise ReportError(f"The output of “{upload}” could not be read. {upload.error}")
    chosen.check_outputs(report.missing)
    # An upgrade may have replaced a detector while the report waited.
    if (sources := chosen.runnable()) != chosen:
        with run.committing():
            Report.objects.filter(pk=report.pk).update(**sources.stored())
            sources.queue_missing_analyses()
    sources.wait_until_settled()
    return sources


def _add(
    card: Scorecard, truth: GroundTruth, entrants: list[Entrant], missing: str
) -> ScoredRecording:
    """Adds a recording to the card, and gives its own share of the report."""
    outputs, facts = zip(*(_output(truth, x, missing) for x in entrants), strict=True)
    card.add(truth.recording.title, truth.events, truth.coverage, outputs)
    part = ScoredRecording(summary=_describe(truth), outcomes=[])
    for system, known in zip(card.systems, facts, strict=True):
        own, rows = None, None
        if scored := system.parts[-1]:
            figures = with_intervals([scored.evaluation], scored.labels, card.overlap)
            own = known | {"figures": figures}
            rows = sorted(outcomes(scored.lanes, card.overlap))
        part.summary["detectors"].append(own)
        part.outcomes.append(rows)
    return part


def _output(truth: GroundTruth, entrant: Entrant, missing: str) -> tuple[Output | None, Json]:
    """With facts for the recording's summary. An uploaded system may have no output."""
    recording, system, spell = truth.recording, entrant.system, entrant.spell
    if isinstance(system, UploadedSystem):
        row = system.outputs.filter(recording=recording).first()
        if not row and missing != "miss":
            return None, {}
        events = spell.of_events(mapped(row.events if row else [], entrant.meanings))
        facts: Json = {"rules": None, "tuned": [], "trained_on_it": False, "missed": not row}
        return Output(events, entrant.labels, system.has_scores), facts
    analysis, tuned = load_analysis(recording, system), tuned_labels(recording, system)
    evidence, (rules, events) = analysis.load_evidence(), analysis.load_detections()
    output = Output(events, system.labels, curves=score_curves(evidence, rules))
    return output.respelled(spell), {
        "rules": rules.to_json(),
        "tuned": [label for label in truth.labels if label in spell.of_labels(tuned)],
        "trained_on_it": recording.sha256 in system.trained_on,
        "tokens_without_words": TOKEN in truth.labels
        and bool(unheard_tokens(evidence, rules, transcribed(recording))),
    }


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
            "spans": [[round(span.start, 3), round(span.end, 3)] for span in coverage.spans],
            "coverage": coverage.to_json(),
            "approximate": truth.approximate,
            "warnings": truth.warnings,
        },
        "detectors": [],
    }


def _pooled(card: Scorecard, entrants: list[Entrant], summaries: list[Json]) -> Json:
    covered = in_label_order(label for each in summaries for label in each["truth"]["labels"])
    known = [set(entrant.labels) for entrant in entrants]
    comparison = dict(card.comparison)
    shared = comparison.pop("systems")
    detectors = [
        {
            **_identity(entrant.system),
            "mapping": mapping_to_json(changed(entrant.meanings)),
            "not_measured": [label for label in covered if label not in known[index]],
            "without_output": [x["title"] for x in summaries if not x["detectors"][index]],
            "figures": card.figures[index],
            "on_shared_labels": shared[index],
            "confusion": [
                {"truth": true or None, "found": found or None, "seconds": round(seconds, 3)}
                for (true, found), seconds in card.systems[index].confusions.items()
            ],
            "curves": card.systems[index].ranking.curves(),
        }
        for index, entrant in enumerate(entrants)
    ]
    return {
        "aedweb_version": version("aedweb"),
        "labels": covered,
        "not_covered": in_label_order(set().union(*known) - {*covered, SILENCE}),
        "seconds_scored": round(sum(each["seconds_scored"] for each in summaries), 3),
        "warnings": list(caveats(summaries, [x.name for x in card.systems], detectors)),
        "detectors": detectors,
        "comparison": comparison,
    }


def _identity(system: System) -> Json:
    """An uploaded system has a `system_id` in place of an `id`."""
    own: Json = {"id": None, "system_id": system.pk, "engine": "uploaded"}
    if isinstance(system, Detector):
        own = {"id": system.pk, "engine": system.engine}
    return own | {"name": system.name, "version": system.version, "sha256": system.sha256}
