"""What a report scores: its recordings and systems, and whether they are ready."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Q, QuerySet

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Analysis
from aedweb.analyses.models.analysis import AnalysisQuerySet
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.run import Postponed
from aedweb.recordings.models import Recording
from aedweb.reports.models import Report, ReportError, UploadedSystem
from aedweb.truth.models import GroundTruth
from aedweb.truth.store import truth_of
from detection.core.events import TOKEN
from detection.core.labels import Spellings
from detection.evaluation.wording import no_output, some

System = Detector | UploadedSystem


@dataclass
class Sources:
    """`gone` names what a report had, and can no longer score."""

    recordings: list[Recording]
    detectors: list[Detector]
    uploads: list[UploadedSystem]
    gone: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, report: Report) -> "Sources":
        gone: list[str] = []

        def left(kind: str, rows: QuerySet[Any]) -> list[Any]:
            found = rows.in_bulk(ids := getattr(report, f"{kind}_ids"))
            gone.extend(f"{kind} {pk}" for pk in ids if pk not in found)
            return [found[pk] for pk in ids if pk in found]

        return cls(
            left("recording", Recording.objects.filter(ground_truth__isnull=False)),
            left("detector", Detector.objects.available() | Detector.objects.outdated()),
            left("system", UploadedSystem.objects.all()),
            [report.names.get(key, key) for key in gone],
        )

    def stored(self) -> dict[str, object]:
        """As the fields of a `Report`."""
        kinds: dict[str, list[Any]]
        kinds = {"recording": self.recordings, "detector": self.detectors, "system": self.uploads}
        ids = {f"{kind}_ids": [row.pk for row in rows] for kind, rows in kinds.items()}
        names = {f"{kind} {row.pk}": str(row) for kind, rows in kinds.items() for row in rows}
        return {**ids, "names": names}

    @property
    def systems(self) -> list[System]:
        return [*self.detectors, *self.uploads]

    @property
    def can_be_scored(self) -> bool:
        return bool(self.recordings and self.systems)

    @property
    def can_be_tuned(self) -> bool:
        return bool(self.recordings and self.detectors)

    def analyses(self) -> AnalysisQuerySet:
        return Analysis.objects.filter(recording__in=self.recordings, detector__in=self.detectors)

    def missing_analyses(self) -> list[tuple[Recording, Detector]]:
        done = set(self.analyses().finished().values_list("recording", "detector"))
        return [(r, d) for r in self.recordings for d in self.detectors if (r.pk, d.pk) not in done]

    def queue_missing_analyses(self) -> list[Job]:
        """As bulk work, so that no upload waits behind them. The episodes show what they did."""
        return [reanalyse(*x, take_over=False, bulk=True).job for x in self.missing_analyses()]

    def runnable(self) -> "Sources":
        """An earlier built-in version cannot analyse, so it gives way if it lacks a recording."""
        missing, chosen = self.missing_analyses(), []
        for detector in self.detectors:
            lacking = [recording.title for recording, each in missing if each == detector]
            if lacking and detector.retired and detector.latest in self.detectors:
                raise ReportError(
                    f"“{detector}” can no longer run, and has not analysed {some(lacking)}."
                )
            chosen.append(detector.latest if lacking else detector)
        return replace(self, detectors=list(dict.fromkeys(chosen)))

    def check_outputs(self, missing: str) -> None:
        """Leaving out what a system did not answer flatters it, so that must be asked for."""
        for upload in (x for x in self.uploads if x.sha256 and missing != "miss"):
            lacking = self.without_output(upload)
            problem = f"“{upload}”: {no_output(lacking, len(self.recordings))}"
            if len(lacking) == len(self.recordings):
                raise ReportError(problem)
            if lacking and not missing:
                raise ReportError(
                    f"{problem} Choose whether to count them as missed or leave them out"
                    " (in the API, “missing” is “miss” or “skip”)."
                )

    def without_output(self, upload: UploadedSystem) -> list[Recording]:
        outputs = upload.outputs.filter(recording__in=self.recordings)
        answered = set(outputs.values_list("recording", flat=True))
        return [recording for recording in self.recordings if recording.pk not in answered]

    def wait_until_settled(self) -> None:
        """Give the worker back while analyses, or words that decide tokens, are under way."""
        unfinished = self.analyses().unfinished().values("job")
        if jobs := list(Job.objects.filter(pk__in=unfinished, state__in=ACTIVE)):
            raise Postponed("Waiting for analyses", after=jobs)
        if jobs := list(self.words_jobs().filter(state__in=ACTIVE)):
            raise Postponed("Waiting for words", after=jobs)

    def words_jobs(self) -> QuerySet[Job]:
        """Those whose words decide the reactive tokens that are scored."""
        truths = GroundTruth.objects.filter(recording__in=self.recordings)
        ids = [pk for pk, labels in truths.values_list("recording", "labels") if TOKEN in labels]
        recordings = Recording.objects.filter(pk__in=ids if self.detectors else [])
        # An automatic transcript may take days, and the hot spots' job hears the tokens too.
        asked_for = Q(pk__in=recordings.values("transcript_job")) & ~Q(lane=Lane.BACKGROUND)
        return Job.objects.filter(Q(pk__in=recordings.values("words_job")) | asked_for)


def load_truth(recording: Recording, spell: Spellings) -> GroundTruth:
    if not (truth := truth_of(recording)):
        raise ReportError(f"“{recording}” has been deleted, or has no ground truth any more.")
    truth.respell(spell)
    if not truth.coverage:
        raise ReportError(f"The ground truth of “{recording}” covers none of its audio.")
    return truth


def load_analysis(recording: Recording, detector: Detector) -> Analysis:
    analyses = recording.analyses.filter(detector=detector)
    if not (analysis := analyses.finished().first()):
        reason = analyses.values_list("job__error", flat=True).last() or "It was cancelled."
        raise ReportError(f"“{detector}” has not analysed “{recording}”. {reason}")
    analysis.detector = detector
    return analysis
