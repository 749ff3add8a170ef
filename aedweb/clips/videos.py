"""What a video should show now, and whether its file does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from django.http import HttpRequest, HttpResponseBase
from django.utils.http import content_disposition_header

from aedweb.clips.models import ShowStyle, Video, style_of
from aedweb.common.errors import Refusal
from aedweb.episodes.downloads import show_name, zip_response
from aedweb.episodes.episode import Episode
from aedweb.recordings.files import ranged_response
from detection.core.parts import Parts
from detection.exports.episode import clip_title, safe_filename
from detection.video.clip import VideoClip

TOP = 5
NOT_RENDERED = "This clip has changed, or has not been rendered yet. Render it first."


class VideoState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    # The clip has changed since, or the file has made room for others.
    OUTDATED = "outdated"


class Studio:
    """An episode with its show's style."""

    def __init__(self, episode: Episode) -> None:
        self.episode, self.recording = episode, episode.recording

    @cached_property
    def style(self) -> ShowStyle:
        return style_of(self.recording.show)

    def clip(self, parts: Parts, title: str, shape: str, crop: float | None) -> VideoClip:
        excerpt = self.episode.excerpt(parts, title or self.recording.title)
        source, look = Path(self.recording.original.path), self.style.look(shape, crop)
        return VideoClip(source, parts, excerpt, show_name(self.recording), look)

    def clip_of(self, video: Video) -> VideoClip:
        return self.clip(video.parts, video.own_title, video.shape, video.crop)

    def status(self, video: Video) -> "VideoStatus":
        job, error = video.job, video.job.error if video.job else ""
        is_whole = video.size and video.path.is_file() and video.path.stat().st_size == video.size
        digest = self.clip_of(video).digest if is_whole else None
        if video.digest == digest:
            return VideoStatus(video, VideoState.DONE, progress=1, warnings=video.warnings)
        if job and job.active:
            stage = job.stage or "Waiting for a worker"
            return VideoStatus(video, VideoState(job.state), round(job.progress, 3), stage)
        # Release 0.2 stored only what a file shows. Such a file serves until it is replaced.
        if digest and video.digest == digest.split()[0]:
            return VideoStatus(video, VideoState.DONE, 1, "", error, video.warnings, is_old=True)
        if job and job.state != VideoState.DONE:
            return VideoStatus(video, VideoState(job.state), error=error)
        return VideoStatus(video, VideoState.OUTDATED)


@dataclass(frozen=True)
class VideoStatus:
    video: Video
    state: VideoState
    progress: float = 0
    stage: str = ""
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    is_old: bool = False

    @property
    def is_done(self) -> bool:
        return self.state == VideoState.DONE

    @property
    def is_active(self) -> bool:
        return self.state in (VideoState.QUEUED, VideoState.RUNNING)

    @property
    def title(self) -> str:
        return self.video.own_title or clip_title(self.video.recording.title, self.video.span)


def statuses(videos: Iterable[Video]) -> Iterator[VideoStatus]:
    """Of videos from any recordings."""
    studios: dict[int, Studio | None] = {}
    for video in videos:
        if video.recording_id not in studios:
            episode = Episode.of(video.recording)
            studios[video.recording_id] = Studio(episode) if episode else None
        studio = studios[video.recording_id]
        yield studio.status(video) if studio else VideoStatus(video, VideoState.OUTDATED)


def status_of(video: Video) -> VideoStatus:
    return next(statuses([video]))


def video_response(request: HttpRequest, video: Video) -> HttpResponseBase:
    if not (status := status_of(video)).is_done:
        raise Refusal(f"This video's state is “{status.state}”. {NOT_RENDERED}", 409)
    response = ranged_response(request, video.path, "video/mp4")
    name = f"{safe_filename(status.title)}.mp4"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def videos_zip_response(
    request: HttpRequest, episode: Episode, videos: list[Video]
) -> HttpResponseBase:
    clips = [(video.parts, video.own_title) for video in videos]
    return zip_response(request, episode, clips, "mp4", [video.path for video in videos])
