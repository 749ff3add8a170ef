"""What a video should show, asking for it, the job that renders it, and keeping its file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.http import content_disposition_header

from aedweb.analyses.models import HotSpot
from aedweb.analyses.rebuild import locked
from aedweb.analyses.transcription import request_hot_spot_words, request_transcript
from aedweb.analyses.writing import word_jobs
from aedweb.clips.models import ShowStyle, TopClips, Video, style_of
from aedweb.common.errors import Refusal
from aedweb.episodes.downloads import zip_response
from aedweb.episodes.episode import Episode
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane, State
from aedweb.jobs.run import Postponed, Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import transcribed
from detection.core.errors import DetectionError
from detection.core.events import REACTION, SPEECH, Parts, Span, subtract_spans, total_seconds
from detection.exports.episode import clip_title, safe_filename
from detection.video.clip import VideoClip

TOP = 5
# The clip has changed since, or the file has made room for others.
OUTDATED = "outdated"
NOT_RENDERED = "This clip has changed, or has not been rendered yet. Render it first."
LONGEST_SECONDS = 600
NO_CAPTIONS = "Some of the talk is not transcribed, so it has no captions."
# Less than this without words is a scrap at an edge.
UNHEARD_SECONDS = 1.0
WORDS_WAIT = timedelta(seconds=5)


@dataclass(frozen=True)
class VideoStatus:
    """`state` is a job's, or `OUTDATED`."""

    video: Video
    state: str
    progress: float = 0
    stage: str = ""
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    is_old: bool = False

    @property
    def is_done(self) -> bool:
        return self.state == State.DONE

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def title(self) -> str:
        return self.video.own_title or clip_title(self.video.recording.title, self.video.parts.span)


def clip_of(episode: Episode, video: Video) -> VideoClip:
    """What it should show now. This has no source, so a file outlasts a lost original."""
    recording = episode.recording
    excerpt = episode.excerpt(video.parts, video.own_title or recording.title)
    look = style_of(recording.show).look(video.shape, video.crop)
    return VideoClip(Path(), video.parts, excerpt, str(recording.show or ""), look)


def drawable_clip(episode: Episode, video: Video) -> VideoClip:
    """With its source. Refuses one that is too long, or whose original cannot be used."""
    check_length(video.parts)
    return replace(clip_of(episode, video), source=episode.recording.original_path())


def status_of(video: Video, episode: Episode | None = None) -> VideoStatus:
    if not (episode := episode or Episode.of(video.recording)):
        return VideoStatus(video, OUTDATED)
    job, error = video.job, video.job.error if video.job else ""
    is_whole = video.size and video.path.is_file() and video.path.stat().st_size == video.size
    digest = clip_of(episode, video).digest if is_whole else None
    if video.digest == digest:
        return VideoStatus(video, State.DONE, progress=1, warnings=video.warnings)
    if job and job.active:
        stage = job.stage or "Waiting for a worker"
        return VideoStatus(video, job.state, round(job.progress, 3), stage)
    # Release 0.2 stored only what a file shows. Such a file serves until it is replaced.
    if digest and video.digest == digest.split()[0]:
        return VideoStatus(video, State.DONE, 1, "", error, video.warnings, is_old=True)
    if job and job.state != State.DONE:
        return VideoStatus(video, job.state, error=error)
    return VideoStatus(video, OUTDATED)


def statuses(videos: Iterable[Video]) -> Iterator[VideoStatus]:
    """Of videos from any recordings."""
    episode_of = cache(Episode.of)
    return (status_of(video, episode_of(video.recording)) for video in videos)


def video_response(request: HttpRequest, video: Video) -> HttpResponseBase:
    if not (status := status_of(video)).is_done:
        raise Refusal(f"This video's state is “{status.state}”. {NOT_RENDERED}", 409)
    response = files.ranged_response(request, video.path, "video/mp4")
    name = f"{safe_filename(status.title)}.mp4"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def videos_zip_response(
    request: HttpRequest, episode: Episode, videos: list[Video]
) -> HttpResponseBase:
    clips = [(video.parts, video.own_title) for video in videos]
    return zip_response(request, episode, clips, "mp4", [video.path for video in videos])


def check_length(parts: Parts) -> None:
    if parts.duration > LONGEST_SECONDS:
        raise DetectionError("A video may last at most 10 minutes.")


def request_videos(
    episode: Episode, spots: Sequence[HotSpot], shape: str = "", *, bulk: bool = False
) -> list[Video]:
    """Each with the shape and the crop that it was last given, or else the show's."""
    videos, usual = [], style_of(episode.recording.show).shape
    for spot in spots:
        check_length(spot.parts)
    for spot in spots:
        earlier = spot.videos.filter(shape=shape) if shape else spot.videos.all()
        last = earlier.values_list("shape", "crop").first() or (shape or usual, None)
        videos.append(request_video(episode, spot, *last, bulk=bulk))
    return videos


def request_video(
    episode: Episode,
    part: HotSpot | Parts,
    shape: str,
    crop: float | None,
    *,
    title: str = "",
    bulk: bool = False,
) -> Video:
    """Queue a render, unless the very same video is there or on its way."""
    recording = episode.recording
    spot, parts = (part, part.parts) if isinstance(part, HotSpot) else (None, part)
    check_length(parts)
    recording.original_path()
    place = _place(parts, spot.heading if spot else title)
    same = {"hot_spot": spot} if spot else {"hot_spot": None, "crop": crop, **place}
    with locked(recording):
        if spot and not HotSpot.objects.filter(pk=spot.pk).exists():
            raise DetectionError("This hot spot is gone. Reload the page.")
        video = recording.videos.filter(shape=shape, **same).first()
        video = video or Video(recording=recording, hot_spot=spot, shape=shape)
        vars(video).update(place, crop=crop, requested_at=timezone.now())
        video.save()
        status = status_of(video, episode)
        if status.is_active and video.job and not bulk:
            queue.hurry(video.job)
        elif status.is_old or not (status.is_active or status.is_done):
            _enqueue(video, bulk)
    if not status.is_done and _lacks_words(recording, clip_of(episode, video)):
        if spot and spot.kind == REACTION and not spot.dismissed:
            request_hot_spot_words(recording, bulk=bulk)
        else:
            request_transcript(recording, bulk=bulk)
    return video


def delete_video(video: Video) -> None:
    """A job that is running finds its row gone, and stops."""
    with locked(video.recording):
        Job.objects.filter(pk__in=Video.objects.filter(pk=video.pk).values("job")).delete()
        Video.objects.filter(pk=video.pk).delete()
        files.delete_on_commit(f"{video.recording.folder}/{video.file_name}")


def render_video(run: Run, recording_id: int, video_id: int) -> None:
    from detection.video.render import write_video

    video, clip = _current(video_id)
    recording = video.recording
    lacks_words = _lacks_words(recording, clip)
    if lacks_words and word_jobs(recording):
        raise Postponed("Waiting for the words", delay=WORDS_WAIT)
    draft = run.folder / video.file_name
    warnings = write_video(clip, draft, progress=run.progress("Rendering"), threads=run.threads)
    warnings = [NO_CAPTIONS, *warnings] if lacks_words else warnings
    files.flush_to_disk(draft)
    # This also refuses an original that has changed meanwhile.
    if _current(video_id)[1].digest != clip.digest:
        raise Postponed("Starting again, since the clip has changed")
    size = draft.stat().st_size
    with locked(recording), run.finishing():
        file = {"digest": clip.digest, "size": size, "warnings": warnings}
        Video.objects.filter(pk=video_id).update(**file, **_place(clip.parts, video.own_title))
        files.keep(draft, recording, video.file_name)
    _make_room(video, settings.VIDEO_BYTES - size)


def _place(parts: Parts, title: str) -> dict[str, object]:
    """What a video goes by if it has no hot spot, or loses it."""
    cuts = [[x.start, x.end] for x in subtract_spans([parts.span], parts)]
    return {"start": parts.span.start, "end": parts.span.end, "cuts": cuts, "title": title}


def _enqueue(video: Video, bulk: bool) -> None:
    if video.job:
        video.job.delete()
    title, pk = f"Render a video of {video.recording}", video.recording_id
    video.job = queue.enqueue(
        render_video, title, Lane.RENDER, bulk=bulk, recording_id=pk, video_id=video.pk
    )
    video.save(update_fields=["job"])


def _current(video_id: int) -> tuple[Video, VideoClip]:
    video = Video.objects.filter(pk=video_id).first()
    if not video or not (episode := Episode.of(video.recording)):
        raise Superseded
    return video, drawable_clip(episode, video)


def _lacks_words(recording: Recording, clip: VideoClip) -> bool:
    spoken = (x.span for x in clip.excerpt.events if x.label == SPEECH)
    # An event's end may lie on a cut, where it would be taken for the next part's start.
    middles = ((clip.parts.source_time(x.middle), x.duration / 2) for x in spoken)
    talk = [Span(middle - half, middle + half) for middle, half in middles]
    return total_seconds(subtract_spans(talk, transcribed(recording))) > UNHEARD_SECONDS


def _make_room(newest: Video, room: int) -> None:
    """The recording's outdated files go. Of the others, those asked for last get the `room`."""
    others = Video.objects.filter(size__gt=0).exclude(pk=newest.pk)
    for status in statuses(others.filter(recording=newest.recording).select_related("recording")):
        if not (status.is_done or status.is_active):
            _discard_file(status.video)
    for video in others.order_by("-requested_at"):
        if (room := room - video.size) < 0:
            _discard_file(video)


def _discard_file(video: Video) -> None:
    """Unless another worker has just replaced it."""
    with locked(video.recording):
        if Video.objects.filter(pk=video.pk, digest=video.digest).update(size=0):
            video.path.unlink(missing_ok=True)


def queue_if_new(recording: Recording) -> None:
    """Called after every rebuild."""
    styles = ShowStyle.objects.filter(top_clips__gt=0, top_clips_since__lte=recording.created_at)
    is_wanted = recording.show_id and styles.filter(show=recording.show_id).exists()
    if not is_wanted or TopClips.objects.filter(pk=recording.pk).exists():
        return
    with locked(recording):
        is_there = Recording.objects.filter(pk=recording.pk).exists()
        if is_there and TopClips.objects.get_or_create(recording=recording)[1]:
            title = f"Choose the top clips of {recording}"
            queue.enqueue(choose_top_clips, title, Lane.RENDER, recording_id=recording.pk)


def choose_top_clips(run: Run, recording_id: int) -> None:
    """Words, their embeddings and a language model change the clips, so they come first."""
    recording = Recording.objects.filter(pk=recording_id).first()
    if not recording or not (episode := Episode.of(recording)):
        return
    later = Job.objects.filter(name__in=("embed_words", "write"), state__in=ACTIVE)
    if jobs := [*word_jobs(recording), *later.filter(arguments__recording_id=recording_id)]:
        raise Postponed("Waiting for the words", after=jobs)
    best = episode.best[: style_of(recording.show).top_clips]
    request_videos(episode, [x for x in best if x.parts.duration <= LONGEST_SECONDS], bulk=True)
