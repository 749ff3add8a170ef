from contextlib import suppress
from pathlib import PurePath

from aedweb.jobs.queue import register
from aedweb.jobs.run import Run
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording
from detection.core.errors import AudioError


def date_recordings(run: Run) -> None:
    """Gives tags and dates to the recordings that 0.1 took in."""
    from detection.audio.media import read_tags

    progress, undated = run.progress("Reading tags"), Recording.objects.filter(date=None, tags={})
    for done, recording in enumerate(undated):
        progress(done / len(undated))
        tags = {}
        with suppress(AudioError):
            tags = read_tags(recording.original_path())
        date = date_of(tags, PurePath(recording.filename))
        undated.filter(pk=recording.pk).update(tags=tags, date=date)


register("date_recordings", date_recordings)
