"""Better thresholds for a report's recordings: proposed, then applied whole, and undone."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F

from aedweb.analyses.models import Analysis, Summary, Threshold
from aedweb.analyses.rebuild import rebuild, stale_recordings
from aedweb.analyses.transcribing import request_hot_spot_words
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.reports import sources
from aedweb.reports.actions import repeat_report
from aedweb.reports.models import Proposal, Report, ReportError, Tuning
from aedweb.reports.sources import Choice, still_there
from aedweb.truth.models import GroundTruth
from detection.evaluation.metrics import in_label_order

Json = dict[str, Any]


class Change(NamedTuple):
    """`before` is `None` for the detector's own threshold; `was_tuned` is its `Tuning`, if any."""

    recording: int
    detector: int
    label: str
    before: float | None
    after: float
    was_tuned: float | None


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
    if proposal.state == Proposal.State.APPLIED:
        return
    if not (proposal.report and changes and is_current(proposal)):
        raise ReportError("Thresholds, truth, words or analyses have changed since. Search again.")
    job = _write([(change, change.after, change.after) for change in changes])
    proposal.result = repeat_report(proposal.report, overlap=proposal.report.overlap, after=[job])
    proposal.state = Proposal.State.APPLIED
    proposal.save()


@transaction.atomic
def undo(proposal: Proposal) -> int:
    """Returns how many thresholds stay as they are, because someone has moved them since."""
    proposal, changes = _locked(proposal)
    if proposal.state != Proposal.State.APPLIED:
        return 0
    stored, defaults = _stored(changes), _defaults(changes)
    ours = [
        change
        for change in changes
        if change.detector in defaults
        and stored.get(change[:3], (0, defaults[change.detector][change.label]))[1] == change.after
    ]
    _write([(change, change.before, change.was_tuned) for change in ours])
    proposal.state = Proposal.State.UNDONE
    proposal.save()
    return len(changes) - len(ours)


def redraw(run: Run, recording_ids: list[int]) -> None:
    for index, pk in enumerate(recording_ids):
        run.progress("Redrawing")(index / len(recording_ids))
        for recording in stale_recordings().filter(pk=pk):
            rebuild(recording)
            request_hot_spot_words(recording, bulk=True)


def _search(
    run: Run, choice: Choice, detector: Detector, moves_hand_set: bool
) -> tuple[list[Change], Json]:
    from detection.evaluation.thresholds import Trial, best_thresholds

    analyses = [sources.load_analysis(recording, detector) for recording in choice.recordings]
    changed = [analysis.changed_thresholds for analysis in analyses]
    tuned = [sources.tuned_thresholds(recording, detector) for recording in choice.recordings]
    hand_set = [set(dict(a.items() - b.items())) for a, b in zip(changed, tuned, strict=True)]
    truths = [sources.load_truth(recording) for recording in choice.recordings]
    trials = [
        Trial(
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
    for analysis, trial, before, marks, own in zip(
        analyses, trials, changed, tuned, hand_set, strict=True
    ):
        moves = trial.moves(best.thresholds)
        changes += [
            Change(analysis.recording_id, detector.pk, x, before.get(x), moves[x], marks.get(x))
            for x in moves
        ]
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
        Threshold.objects.filter(**ours).values_list("recording", "detector", "label", "value"),
        GroundTruth.objects.filter(recording__in=choice.recordings).values_list("pk", "version"),
        sources.words_jobs(choice).values_list("pk", "state"),
    ]
    return hashlib.sha256(repr([sorted(rows) for rows in facts]).encode()).hexdigest()


def _locked(proposal: Proposal) -> tuple[Proposal, list[Change]]:
    """The proposal as it is now, and its changes to the recordings that are left."""
    proposal = Proposal.objects.select_for_update().get(pk=proposal.pk)
    changes = [Change(*row) for row in proposal.changes]
    recordings = Recording.objects.locked().filter(pk__in={x.recording for x in changes})
    left = set(recordings.order_by("pk").values_list("pk", flat=True))
    return proposal, [change for change in changes if change.recording in left]


def _write(rows: Sequence[tuple[Change, float | None, float | None]]) -> Job:
    """Give each change's threshold a value and a mark as tuned, and queue the redrawing."""
    changes = [change for change, _, _ in rows]
    stored, defaults = _stored(changes), _defaults(changes)
    Threshold.objects.filter(pk__in=[stored[x[:3]][0] for x in changes if x[:3] in stored]).delete()
    Threshold.objects.bulk_create(
        Threshold(recording_id=x.recording, detector_id=x.detector, label=x.label, value=value)
        for x, value, _ in rows
        if value is not None and value != defaults[x.detector][x.label]
    )
    Tuning.objects.bulk_create(
        _tunings(rows),
        update_conflicts=True,
        unique_fields=["recording", "detector"],
        update_fields=["thresholds"],
    )
    ids = sorted({change.recording for change in changes})
    Summary.objects.filter(pk__in=ids).update(revision=F("revision") + 1, stale=True)
    return enqueue(redraw, title="Redraw with new thresholds", lane=Lane.REPORT, recording_ids=ids)


def _tunings(rows: Sequence[tuple[Change, float | None, float | None]]) -> Iterator[Tuning]:
    marks: dict[tuple[int, int], dict[str, float | None]] = defaultdict(dict)
    for change, _, mark in rows:
        marks[change.recording, change.detector][change.label] = mark
    earlier = Tuning.objects.filter(recording__in={recording for recording, _ in marks})
    known = {(x.recording_id, x.detector_id): x.thresholds for x in earlier}
    for (recording, detector), new in marks.items():
        merged = known.get((recording, detector), {}) | new
        thresholds = {label: value for label, value in merged.items() if value is not None}
        yield Tuning(recording_id=recording, detector_id=detector, thresholds=thresholds)


def _stored(changes: Sequence[Change]) -> dict[tuple, tuple[int, float]]:
    """The id and value of each threshold row, by recording, detector and label."""
    rows = Threshold.objects.filter(recording__in={change.recording for change in changes})
    return {(x.recording_id, x.detector_id, x.label): (x.pk, x.value) for x in rows}


def _defaults(changes: Sequence[Change]) -> dict[int, dict[str, float]]:
    detectors = Detector.objects.filter(pk__in={change.detector for change in changes})
    return {detector.pk: detector.rules.thresholds for detector in detectors}
