"""Better thresholds for a report's recordings: proposed, then applied whole, and undone."""

import hashlib
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F

from aedweb.analyses.models import Analysis, Summary, Threshold
from aedweb.analyses.models.thresholds import tuned_labels
from aedweb.analyses.rebuild import rebuild, stale_recordings
from aedweb.analyses.transcription import request_hot_spot_words
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.reports import sources
from aedweb.reports.actions import repeat_report
from aedweb.reports.models import Proposal, Report, ReportError
from aedweb.reports.sources import Choice, still_there
from aedweb.truth.models import GroundTruth
from detection.evaluation.metrics import in_label_order

Json = dict[str, Any]
Change = tuple[int, int, str, float]


@transaction.atomic
def propose(report: Report, *, moves_hand_set: bool = False) -> Proposal:
    choice, _ = still_there(report)
    if not (report.results and choice.recordings and choice.detectors):
        raise ReportError(
            "This report has no detector and recording left whose thresholds can change."
        )
    job = enqueue(find_thresholds, title=f"Find thresholds for {report}", lane=Lane.REPORT)
    proposal = Proposal.objects.create(report=report, job=job, moves_hand_set=moves_hand_set)
    job.arguments = {"proposal_id": proposal.pk}
    job.save(update_fields=["arguments"])
    return proposal


def find_thresholds(run: Run, proposal_id: int) -> None:
    """Searches on today's truth, words and thresholds, whatever the report saw."""
    proposal = Proposal.objects.filter(pk=proposal_id).first()
    if not proposal or not proposal.report:
        raise Superseded
    choice, _ = still_there(proposal.report)
    sources.wait_until_settled(choice)
    basis = _basis(choice)
    found = [_search(run, choice, each, proposal.moves_hand_set) for each in choice.detectors]
    with run.finishing():
        Proposal.objects.filter(pk=proposal_id).update(
            basis=basis,
            changes=[change for changes, _ in found for change in changes],
            detectors=[shown for _, shown in found],
        )


def is_current(proposal: Proposal) -> bool:
    report = proposal.report
    return report is not None and proposal.basis == _basis(still_there(report)[0])


@transaction.atomic
def apply(proposal: Proposal) -> None:
    """Every threshold changes in this one transaction; redrawing and a new report follow."""
    proposal, changes = _locked(proposal)
    if proposal.is_applied:
        return
    if not (proposal.report and changes and is_current(proposal)):
        raise ReportError("Thresholds, truth, words or analyses have changed since. Search again.")
    origin = {"tuned": True, "search": proposal.job}
    rows = Threshold.objects.bulk_create(
        Threshold(recording_id=recording, detector_id=detector, label=label, value=value, **origin)
        for recording, detector, label, value in changes
    )
    job = _queue_redrawing(rows)
    proposal.result = repeat_report(proposal.report, overlap=proposal.report.overlap, after=[job])
    proposal.save()


@transaction.atomic
def undo(proposal: Proposal) -> int:
    """Returns how many thresholds stay as they are, because they have been moved since."""
    proposal, changes = _locked(proposal)
    if not (rows := list(proposal.job.thresholds.all())):
        raise ReportError("None of this search's thresholds is in use.")
    in_force = Threshold.objects.filter(recording__in={x.recording_id for x in rows}).in_force()
    ours = [row for row in in_force if row.search_id == proposal.job_id]
    proposal.job.thresholds.all().delete()
    _queue_redrawing(ours)
    # The rows include those that a detector's new version has inherited.
    return len({*(x[:3] for x in changes), *(x.key for x in rows)}) - len(ours)


def redraw(run: Run, recording_ids: list[int]) -> None:
    for index, pk in enumerate(recording_ids):
        run.progress("Redrawing")(index / len(recording_ids))
        for recording in stale_recordings().filter(pk=pk):
            rebuild(recording)
            request_hot_spot_words(recording, bulk=True)


def _search(
    run: Run, choice: Choice, detector: Detector, moves_hand_set: bool
) -> tuple[list[Change], Json]:
    from detection.evaluation.thresholds import TuningRecording, best_thresholds

    analyses = [sources.load_analysis(recording, detector) for recording in choice.recordings]
    hand_set = [
        analysis.changed_thresholds.keys() - tuned_labels(analysis.recording, detector)
        for analysis in analyses
    ]
    truths = [sources.load_truth(recording) for recording in choice.recordings]
    trials = [
        TuningRecording(
            analysis.load_evidence,
            partial(load_transcript, analysis.recording),
            analysis.rules,
            truth.events,
            truth.coverage,
            fixed=set() if moves_hand_set else own,
        )
        for analysis, truth, own in zip(analyses, truths, hand_set, strict=True)
    ]
    best = best_thresholds(trials, run.progress(f"Trying thresholds of {detector}"[:100]))
    changes, episodes = [], []
    for analysis, trial, own in zip(analyses, trials, hand_set, strict=True):
        moves = trial.moves(best.thresholds)
        changes += [(analysis.recording_id, detector.pk, *move) for move in moves.items()]
        episodes.append(
            {
                "title": analysis.recording.title,
                "is_shown": analysis.is_current,
                "moves": [[x, trial.rules.thresholds[x], moves[x], x in own] for x in moves],
                "kept": [x for x in trial.coverage.labels if x in trial.fixed],
            }
        )
    labels = [
        [label, best.thresholds.get(label), best.before[label].f1, best.after[label].f1]
        for label in in_label_order({*best.before.labels, *best.after.labels})
    ]
    return changes, {"name": detector.versioned_name, "labels": labels, "episodes": episodes}


def _basis(choice: Choice) -> str:
    ours = {"recording__in": choice.recordings, "detector__in": choice.detectors}
    facts = [
        Analysis.objects.finished().filter(**ours).values_list("pk", "is_current"),
        [(*row.key, row.value) for row in Threshold.objects.filter(**ours).in_force()],
        GroundTruth.objects.filter(recording__in=choice.recordings).values_list("pk", "version"),
        sources.words_jobs(choice).values_list("pk", "state"),
    ]
    return hashlib.sha256(repr([sorted(rows) for rows in facts]).encode()).hexdigest()


def _locked(proposal: Proposal) -> tuple[Proposal, list[Change]]:
    """The proposal as it is now, and its changes to the recordings that are left."""
    proposal = Proposal.objects.select_for_update().get(pk=proposal.pk)
    recordings = Recording.objects.locked().filter(pk__in={row[0] for row in proposal.changes})
    left = set(recordings.order_by("pk").values_list("pk", flat=True))
    return proposal, [tuple(row) for row in proposal.changes if row[0] in left]


def _queue_redrawing(changed: list[Threshold]) -> Job:
    ids = sorted({row.recording_id for row in changed})
    Summary.objects.filter(pk__in=ids).update(revision=F("revision") + 1, stale=True)
    return enqueue(redraw, title="Redraw with new thresholds", lane=Lane.REPORT, recording_ids=ids)
