"""What a report scores: recordings, and the detectors and uploaded systems that it compares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Count

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Analysis
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from aedweb.reports.models import Report, ReportError, UploadedSystem
from detection.scoring.wording import some

System = Detector | UploadedSystem


class Choice(NamedTuple):
    recordings: list[Recording]
    detectors: list[Detector]
    uploads: list[UploadedSystem]

    @property
    def systems(self) -> list[System]:
        return [*self.detectors, *self.uploads]

    def stored(self) -> dict[str, object]:
        """As the fields of a `Report`."""
        kinds: dict[str, Any] = dict(zip(("recording", "detector", "system"), self, strict=True))
        ids = {f"{kind}_ids": [row.pk for row in rows] for kind, rows in kinds.items()}
        names = {f"{kind} {row.pk}": str(row) for kind, rows in kinds.items() for row in rows}
        return {**ids, "names": names}


def still_there(report: Report) -> tuple[Choice, list[str]]:
    """What can still be scored, and the names of the rest."""
    recordings = Recording.objects.filter(ground_truth__isnull=False).in_bulk(report.recording_ids)
    known = Detector.objects.available() | Detector.objects.outdated()
    detectors = known.in_bulk(report.detector_ids)
    uploads = UploadedSystem.objects.in_bulk(report.system_ids)
    gone: list[str] = []

    def kept(kind: str, ids: list[int], rows: dict) -> list:
        keys = (f"{kind} {pk}" for pk in ids if pk not in rows)
        gone.extend(report.names.get(key, key) for key in keys)
        return [rows[pk] for pk in ids if pk in rows]

    choice = Choice(
        kept("recording", report.recording_ids, recordings),
        kept("detector", report.detector_ids, detectors),
        kept("system", report.system_ids, uploads),
    )
    return choice, gone


def whole_choice(report: Report) -> Choice:
    choice, gone = still_there(report)
    if gone:
        raise ReportError(f"Deleted, or without ground truth now: {some(gone)}.")
    return choice


def runnable(detectors: Sequence[Detector], recordings: Sequence[Recording]) -> list[Detector]:
    """An earlier built-in version cannot analyse, so it gives way if it lacks a recording."""
    finished = Analysis.objects.finished().filter(recording__in=recordings)
    counts = dict(finished.values_list("detector").annotate(Count("pk")).order_by())
    chosen = []
    for detector in detectors:
        if detector.retired and counts.get(detector.pk, 0) < len(recordings):
            if not detector.is_outdated or detector.latest in detectors:
                done = set(finished.filter(detector=detector).values_list("recording", flat=True))
                lacking = some([each.title for each in recordings if each.pk not in done])
                raise ReportError(
                    f"“{detector}” can no longer run, and has not analysed {lacking}."
                )
            detector = detector.latest
        chosen.append(detector)
    return list(dict.fromkeys(chosen))


def missing_analyses(choice: Choice) -> list[tuple[Recording, Detector]]:
    finished = Analysis.objects.finished().filter(recording__in=choice.recordings)
    done = set(finished.values_list("recording", "detector"))
    return [(r, d) for r in choice.recordings for d in choice.detectors if (r.pk, d.pk) not in done]


def queue_missing_analyses(choice: Choice) -> list[Job]:
    """As bulk work, so that no upload waits behind them. The episodes show what they did."""
    return [reanalyse(*pair, take_over=False, bulk=True).job for pair in missing_analyses(choice)]
