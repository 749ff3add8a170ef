"""Removes the folder of an upload whose process was killed before its recording was saved.

The job that does so is queued before the file is moved, and deleted in the transaction that saves
the recording. So it never exists beside a saved one, and another database knows nothing of it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import DatabaseError, transaction
from django.utils import timezone

from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.run import Run
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.core.errors import AudioError

GRACE = timedelta(minutes=15)


@contextmanager
def adding(recording: Recording) -> Iterator[None]:
    """The transaction in which a new recording gets its folder and its row, or else neither."""
    job = queue.enqueue(
        remove_orphan,
        title="Remove an interrupted upload",
        lane=Lane.BACKGROUND,
        not_before=timezone.now() + GRACE,
        folder=recording.folder,
    )
    unstarted = Job.objects.filter(pk=job.pk, attempt=0)
    try:
        with transaction.atomic():
            if not list(unstarted.select_for_update()):
                raise AudioError("This upload was held up for too long. Try it again.")
            unstarted.delete()
            yield
    except BaseException:
        # An interrupt may also arrive just after the commit, and then the file must stay.
        if not Recording.objects.filter(folder=recording.folder).exists():
            files.delete_folder(recording)
        with suppress(DatabaseError):
            unstarted.delete()
        raise


def remove_orphan(run: Run, folder: str) -> None:
    """A backup can hold this job, and be restored beside the media of the site that went on."""
    path = Path(default_storage.path(folder))
    is_unused = path.is_dir() and [file.stem for file in path.iterdir()] in ([], ["original"])
    if is_unused and not Recording.objects.filter(folder=folder).exists():
        files.delete_folder(Recording(folder=folder))
