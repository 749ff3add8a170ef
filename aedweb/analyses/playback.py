"""The job that makes the playback copy and the waveform, which results do not wait for."""

from aedweb.analyses.rebuild import locked
from aedweb.jobs.models import ACTIVE, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.audio.peaks import Peaks

PLAYBACK = "playback.m4a"
PEAKS = "peaks.npz"


def request_playback(recording: Recording, *, bulk: bool = False) -> None:
    """Unless both files are whole, or on their way."""
    if files.is_whole(recording.playback) and files.is_whole(recording.peaks):
        return
    with locked(recording):
        row = Recording.objects.filter(pk=recording.pk)
        if row.exclude(playback_job__state__in=ACTIVE).exists():
            job = enqueue(
                make_playback,
                title=f"Make the playback copy of {recording}",
                lane=Lane.RENDER,
                bulk=bulk,
                recording_id=recording.pk,
            )
            row.update(playback_job=job)


def make_playback(run: Run, recording_id: int) -> None:
    from detection.audio.decode import AudioStream

    if not (recording := Recording.objects.filter(pk=recording_id).first()):
        raise Superseded
    stream = AudioStream(recording.original_path(), run.folder / PLAYBACK)
    peaks, progress = Peaks(), run.progress("Making the playback copy")
    for block in stream:
        peaks.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    peaks.save(run.folder / PEAKS)
    for path in run.folder.iterdir():
        files.flush_to_disk(path)
    with locked(recording), run.finishing():
        recording.playback = files.keep(run.folder / PLAYBACK, recording, PLAYBACK)
        recording.peaks = files.keep(run.folder / PEAKS, recording, PEAKS)
        recording.save(update_fields=["playback", "peaks"])
