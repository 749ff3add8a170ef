"""Rendering a new episode's best clips unasked, for shows that want that."""

from aedweb.analyses.rebuild import locked
from aedweb.clips.models import ShowStyle, TopClips
from aedweb.clips.rendering import LONGEST_SECONDS, jobs_for_words, request_videos
from aedweb.clips.videos import Studio
from aedweb.episodes.episode import Episode
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Postponed, Run
from aedweb.recordings.models import Recording


def queue_if_new(recording: Recording) -> None:
    """Called after every rebuild."""
    if not recording.show_id:
        return
    wanted = ShowStyle.objects.filter(
        show=recording.show_id, top_clips__gt=0, top_clips_since__lte=recording.created_at
    )
    if not wanted.exists() or TopClips.objects.filter(pk=recording.pk).exists():
        return
    with locked(recording):
        is_there = Recording.objects.filter(pk=recording.pk).exists()
        if is_there and TopClips.objects.get_or_create(recording=recording)[1]:
            title = f"Choose the top clips of {recording}"
            enqueue(choose_top_clips, title=title, lane=Lane.RENDER, recording_id=recording.pk)


def choose_top_clips(run: Run, recording_id: int) -> None:
    """Words move the edges of hot spots and bring the passages, so all of them come first."""
    recording = Recording.objects.filter(pk=recording_id).first()
    if not recording or not (episode := Episode.of(recording)):
        return
    if jobs := jobs_for_words(recording):
        raise Postponed("Waiting for the words", after=jobs)
    studio = Studio(episode)
    best = studio.best(studio.style.top_clips)
    request_videos(studio, [x for x in best if x.span.duration <= LONGEST_SECONDS], bulk=True)
