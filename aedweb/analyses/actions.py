"""What pages, the API and commands do to recordings and their analyses."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from aedweb.analyses.analysis_job import analyse
from aedweb.analyses.models import Analysis
from aedweb.analyses.rebuild import mark_stale, rebuild, rebuild_stale
from aedweb.analyses.transcription import request_hot_spot_words
from aedweb.analyses.writing import writing_jobs
from aedweb.common.errors import disk_of
from aedweb.common.forms import plain_text
from aedweb.detectors.models import Detector
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.run import Run
from aedweb.recordings import files
from aedweb.recordings.air_time import date_of
from aedweb.recordings.models import Recording, Reference, Show, show_named
from detection.interpret.chapters import clean_chapters

OWN_JOBS = ("transcribe", "make_playback", "render_video", "choose_top_clips", "write")


class Submission(NamedTuple):
    """`created` is false where the library already had the file."""

    recording: Recording
    created: bool


def submit(
    file: files.Original,
    *,
    title: str = "",
    show: Show | str | None = None,
    detector: Detector | None = None,
    bulk: bool = False,
    aired: str | None = None,
    place: Path | None = None,
    hide: Callable[[str], str] = str,
    **details: str,
) -> Submission:
    """The one way into the library. A refused file raises `AudioError` and leaves nothing.

    A `show` that is given by name is made if it is new. Its tags and its name or `place` complete
    `aired` and the `details`, which are further fields. `hide` cleans the file's own texts.
    """
    sha256 = files.sha256_of(file)
    name = file.file if isinstance(file, Reference) else Path(file.name or "")
    if known := Recording.objects.filter(sha256=sha256).first():
        if files.check_reference(known.reference) if known.in_place else known.original_fault:
            stays_a_copy = isinstance(file, Reference) and not known.in_place
            files.restore_original(known, name if stays_a_copy else file)
            if not known.in_place:
                retry(known)
            repair(known, bulk=bulk)
        return Submission(known, created=False)
    with files.scratch_copy(file, name.name) as draft:
        recording = Recording(
            title=plain_text(title) or plain_text(name.stem) or "Untitled",
            filename=plain_text(name.name),
            sha256=sha256,
            **facts_of(draft, hide),
            **details,
        )
        recording.aired = date_of(recording.tags, place or Path(name.name), aired)
        vars(recording).update({k: details.get(k) or x for k, x in recording.tagged.items()})
        try:
            with files.adding(recording):
                recording.show = show_named(show) if isinstance(show, str) else show
                recording.save()
                files.keep_original(draft, recording, file)
                reanalyse(recording, detector, bulk=bulk)
        except IntegrityError:
            if twin := Recording.objects.filter(sha256=sha256).first():
                return Submission(twin, created=False)
            raise
    return Submission(recording, created=True)


def facts_of(path: Path, hide: Callable[[str], str] = str) -> dict[str, Any]:
    """The fields of a recording that its file gives."""
    from detection.audio.decode import probe
    from detection.audio.media import read_chapters, read_tags

    return {
        "duration": probe(path),
        "size": path.stat().st_size,
        "tags": {hide(tag): hide(text) for tag, text in read_tags(path).items()},
        "given_chapters": clean_chapters(read_chapters(path), hide=hide),
    }


@transaction.atomic
def reanalyse(
    recording: Recording,
    detector: Detector | None = None,
    *,
    take_over: bool = True,
    bulk: bool = False,
) -> Analysis:
    """Queue an analysis, by default with the show's detector.

    Without `take_over` its result is only kept for comparison, if the recording has another.
    """
    Recording.objects.locked().get(pk=recording.pk)
    detector = (detector or Detector.objects.default_for(recording.show)).latest
    unfinished = recording.analyses.unfinished()
    if take_over:
        # The result that was asked for last is shown, whichever finishes last.
        unfinished.update(takes_over=False)
    if waiting := unfinished.filter(detector=detector, job__state__in=ACTIVE).first():
        if take_over:
            unfinished.filter(pk=waiting.pk).update(takes_over=True)
        if not bulk:
            queue.hurry(waiting.job)
        return waiting
    unfinished.exclude(job__state__in=ACTIVE).delete_with_jobs()
    job = queue.enqueue(analyse, title=f"Analyse {recording}", lane=Lane.ANALYSIS, bulk=bulk)
    analysis = Analysis.objects.create(
        recording=recording, detector=detector, job=job, takes_over=take_over
    )
    job.arguments = {"analysis_id": analysis.pk}
    job.save(update_fields=["arguments"])
    return analysis


@transaction.atomic
def cancel(recording: Recording) -> None:
    """Stop the recording's analyses. One that has an earlier result goes back to it."""
    Recording.objects.locked().get(pk=recording.pk)
    unfinished = recording.analyses.unfinished()
    if recording.analyses.current().exists():
        unfinished.delete_with_jobs()
    for analysis in unfinished.all():
        queue.cancel(analysis.job)


@transaction.atomic
def retry(recording: Recording) -> None:
    """Queue again whatever failed or was cancelled, transcriptions included."""
    recording = Recording.objects.locked().get(pk=recording.pk)
    jobs = [analysis.job for analysis in recording.analyses.unfinished()]
    jobs += filter(None, (recording.words_job, recording.transcript_job))
    for job in (*jobs, *writing_jobs(recording.pk)):
        queue.retry(job)


@transaction.atomic
def delete_recording(recording: Recording) -> None:
    if not (row := Recording.objects.locked().filter(pk=recording.pk).first()):
        return
    if disk_of(settings.MEDIA_ROOT).full:
        # The database needs room even to delete, so the files cannot wait for the commit.
        files.delete_folder(row.folder)
    recording.analyses.delete_with_jobs()
    row.delete()
    Job.objects.filter(name__in=OWN_JOBS, arguments__recording_id=recording.pk).delete()
    files.delete_on_commit(row.folder)


def repair(recording: Recording, *, bulk: bool = False) -> None:
    """Make lost or damaged files again. What has failed once waits for a person to retry it."""
    current = recording.analyses.current().first()
    if current is None or not recording.has_original:
        return
    is_whole = current.find_evidence() and files.is_whole(recording.peaks)
    if not is_whole and not recording.analyses.unfinished().exists():
        reanalyse(recording, current.detector, bulk=bulk)


def move_to_show(recordings: QuerySet[Recording], show: Show | None) -> int:
    """Within a transaction. A show's names respell the words of its episodes."""
    moved = recordings.exclude(summary=None).exclude(show=show)
    if (respelled := moved if show and show.names else moved.filter(show__names__gt="")).exists():
        mark_stale(respelled)
    return recordings.update(show=show)


def change_details(recording: Recording, changes: Mapping[str, Any]) -> None:
    """Its title, air time, or show by name. The caller holds its lock."""
    row = Recording.objects.filter(pk=recording.pk)
    row.update(**{field: value for field, value in changes.items() if field != "show"})
    if "show" in changes:
        move_to_show(row, show_named(changes["show"] or ""))
    recording.refresh_from_db()


def make_current(analysis: Analysis) -> None:
    """Show another detector's finished result, after measuring again if its evidence is lost."""
    if analysis.find_evidence():
        analysis.recording.analyses.unfinished().update(takes_over=False)
        rebuild(analysis.recording, analysis)
        request_hot_spot_words(analysis.recording)
    else:
        reanalyse(analysis.recording, analysis.detector)


def repair_library(run: Run) -> None:
    """The hourly job that finishes interrupted rebuilds and replaces lost files."""
    rebuild_stale(run)
    current = Analysis.objects.current().select_related("recording")
    for analysis in run.each("Checking files", current):
        if not (files.is_whole(analysis.evidence) and files.is_whole(analysis.recording.peaks)):
            repair(analysis.recording, bulk=True)
