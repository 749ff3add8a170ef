"""Deleting rows together with their jobs and files."""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from aedweb.analyses.models import Analysis
from aedweb.common.errors import disk_of
from aedweb.jobs.models import Job
from aedweb.recordings import files
from aedweb.recordings.models import Recording

OWN_JOBS = ("transcribe", "make_playback", "render_video", "choose_top_clips")


@transaction.atomic
def delete_analyses(analyses: QuerySet[Analysis]) -> None:
    """A job that is running finds its row gone, and stops."""
    # Locked first, so that no job adds events between their deletion and that of the analysis.
    doomed = list(analyses.select_for_update())
    Analysis.objects.filter(pk__in=[analysis.pk for analysis in doomed]).delete()
    Job.objects.filter(pk__in=[analysis.job_id for analysis in doomed]).delete()


@transaction.atomic
def delete_recording(recording: Recording) -> None:
    row = Recording.objects.locked().filter(pk=recording.pk)
    if not list(row):
        return
    recording.refresh_from_db(fields=["folder"])
    if disk_of(settings.MEDIA_ROOT).full:
        # The database needs room even to delete, so the files cannot wait for the commit.
        files.delete_folder(recording)
    delete_analyses(recording.analyses.all())
    row.delete()
    Job.objects.filter(name__in=OWN_JOBS, arguments__recording_id=recording.pk).delete()
    files.delete_on_commit(recording.folder)
