"""Better thresholds for a report's recordings: proposed, then applied whole, and undone."""

import hashlib
from functools import partial

from django.db import transaction

from aedweb.analyses.models import Analysis, Threshold
from aedweb.analyses.models.analysis import tuned_labels
from aedweb.analyses.rebuild import mark_stale
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.reports.actions import repeat_report
from aedweb.reports.models import Proposal, Report, ReportError
from aedweb.reports.sources import Sources, load_analysis, load_truth
from aedweb.truth.models import GroundTruth
from detection.core.labels import Spellings, in_label_order
from detection.evaluation.comparison import Json
from detection.evaluation.thresholds import TuningRecording, best_thresholds

Change = tuple[int, int, str, float]


@transaction.atomic
def propose(report: Report, *, moves_hand_set: bool = False) -> Proposal:
    if not (report.results and Sources.of(report).can_be_tuned):
        raise ReportError(
            "This report has no detector and recording left whose thresholds can change."
        )
    job = enqueue(find_thresholds, title=f"Find thresholds for {report}", lane=Lane.REPORT)
    return Proposal.objects.create(report=report, job=job, moves_hand_set=moves_hand_set)


def find_thresholds(run: Run) -> None:
    """Searches on today's truth, words and thresholds, whatever the report saw."""
    proposal = Proposal.objects.get(job=run.job)
    sources = Sources.of(Report.objects.get(proposals=proposal))
    sources.wait_until_settled()
    proposal.basis = _basis(sources)
    found = [_search(run, sources, each, proposal.moves_hand_set) for each in sources.detectors]
    with run.finishing():
        proposal.changes = [change for changes, _ in found for change in changes]
        proposal.detectors = [shown for _, shown in found]
        proposal.save()


def is_current(proposal: Proposal) -> bool:
    report = proposal.report
    return report is not None and proposal.basis == _basis(Sources.of(report))


@transaction.atomic
def apply(proposal: Proposal) -> None:
    """Every threshold changes in this one transaction; redrawing and a new report follow."""
    proposal, changes = _locked(proposal)
    if proposal.is_applied:
        return
    if not (proposal.report and changes and is_current(proposal)):
        raise ReportError(
            "Nothing was changed. Thresholds, truth, words or analyses have changed since."
            " Search again."
        )
    origin = {"tuned": True, "search": proposal.job}
    Threshold.objects.bulk_create(
        Threshold(recording_id=recording, detector_id=detector, label=label, value=value, **origin)
        for recording, detector, label, value in changes
    )
    job = mark_stale(Recording.objects.filter(pk__in={change[0] for change in changes}))
    proposal.result = repeat_report(proposal.report, overlap=proposal.report.overlap, after=[job])
    proposal.save()


@transaction.atomic
def undo(proposal: Proposal) -> int:
    """Returns how many thresholds stay as they are, because they have been moved since."""
    proposal, changes = _locked(proposal)
    if not (rows := list(proposal.job.thresholds.all())):
        raise ReportError("Nothing was changed. None of this search's thresholds is in use.")
    in_force = Threshold.objects.filter(recording__in={x.recording_id for x in rows}).in_force()
    ours = [row for row in in_force if row.search_id == proposal.job_id]
    proposal.job.thresholds.all().delete()
    mark_stale(Recording.objects.filter(pk__in={row.recording_id for row in ours}))
    # The rows include those that a detector's new version has inherited.
    return len({*(x[:3] for x in changes), *(x.key for x in rows)}) - len(ours)


def _search(
    run: Run, sources: Sources, detector: Detector, moves_hand_set: bool
) -> tuple[list[Change], Json]:
    searched, spell = [], Spellings(detector.labels)
    for recording in sources.recordings:
        analysis, truth = load_analysis(recording, detector), load_truth(recording, spell)
        by_hand = analysis.changed_thresholds.keys() - tuned_labels(recording, detector)
        words, fixed = partial(load_transcript, recording), set() if moves_hand_set else by_hand
        trial = TuningRecording(
            analysis.load_evidence, words, analysis.rules, truth.events, truth.coverage, fixed
        )
        searched.append((trial, analysis, by_hand))
    progress = run.progress(f"Trying thresholds of {detector}"[:100])
    best = best_thresholds([trial for trial, _, _ in searched], progress)
    changes, episodes = [], []
    for trial, analysis, by_hand in searched:
        moves = trial.moves(best.thresholds)
        changes += [(analysis.recording_id, detector.pk, *move) for move in moves.items()]
        episodes.append(
            {
                "title": analysis.recording.title,
                "is_shown": analysis.is_current,
                "moves": [[x, trial.rules.thresholds[x], moves[x], x in by_hand] for x in moves],
                "kept": [x for x in trial.coverage.labels if x in trial.fixed],
            }
        )
    labels = [
        [label, best.thresholds.get(label), best.before[label].f1, best.after[label].f1]
        for label in in_label_order({*best.before.labels, *best.after.labels})
    ]
    return changes, {"name": detector.versioned_name, "labels": labels, "episodes": episodes}


def _basis(sources: Sources) -> str:
    ours = {"recording__in": sources.recordings, "detector__in": sources.detectors}
    facts = [
        Analysis.objects.finished().filter(**ours).values_list("pk", "is_current"),
        [(*row.key, row.value) for row in Threshold.objects.filter(**ours).in_force()],
        GroundTruth.objects.filter(recording__in=sources.recordings).values_list("pk", "version"),
        sources.words_jobs().values_list("pk", "state"),
    ]
    return hashlib.sha256(repr([sorted(rows) for rows in facts]).encode()).hexdigest()


def _locked(proposal: Proposal) -> tuple[Proposal, list[Change]]:
    """The proposal as it is now, and its changes to the recordings that are left."""
    proposal = Proposal.objects.select_for_update().get(pk=proposal.pk)
    recordings = Recording.objects.locked().filter(pk__in={row[0] for row in proposal.changes})
    left = set(recordings.order_by("pk").values_list("pk", flat=True))
    return proposal, [tuple(row) for row in proposal.changes if row[0] in left]
