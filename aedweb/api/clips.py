"""People's clips, the best of a recording as files, and videos with captions."""

from itertools import pairwise
from typing import Any, Literal

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError
from ninja.pagination import paginate

from aedweb.analyses.models import Clip, HotSpot
from aedweb.analyses.rebuild import changing
from aedweb.analyses.transcription import request_hot_spot_words
from aedweb.api.results import Audio, HotSpotOut, analysed_episode
from aedweb.api.schemas import FILE, Pages, Part, Rounded, Seconds, Text
from aedweb.clips import videos
from aedweb.clips.models import Video, style_of
from aedweb.clips.videos import NOT_RENDERED, TOP
from aedweb.episodes.changes import clips as edits
from aedweb.episodes.changes.base import span_within
from aedweb.episodes.downloads import audio_response, zip_response
from aedweb.episodes.episode import Episode
from detection.core.events import Parts, Span, merge_spans

router = Router(tags=["Clips"])

Shape = Literal["vertical", "square", "wide"]
VideoState = Literal["queued", "running", "done", "failed", "cancelled", "outdated"]


class ClipIn(Schema):
    parts: list[Part] = Field([], min_length=1, max_length=edits.MOST_PARTS)
    title: Text = ""
    starred: bool = False
    tightened: bool = Field(False, description="Without fillers, stutters and long pauses")


class ClipChoice(Schema):
    top: int | None = Field(None, ge=1, le=99, description="Of hot spots and passages together")
    starred: bool = False
    shape: Shape | None = Field(None, description="Default: as last time, or the show's")


class ZipChoice(ClipChoice):
    format: Literal["mp3", "wav", "mp4"] = "mp3"


class VideosIn(ClipChoice):
    hot_spot: int | None = Field(None, ge=0, le=10**18, description="Or a passage's id")
    start: Seconds | None = None
    end: Seconds | None = None
    title: Text = Field("", description="For `start` and `end`")
    crop: float | None = Field(None, ge=0, le=1, description="From left or top; default: fit")


class VideoOut(Schema):
    id: int = Field(alias="video.pk")
    recording: int = Field(alias="video.recording_id")
    hot_spot: int | None = Field(alias="video.hot_spot_id")
    start: Rounded = Field(alias="video.parts.span.start")
    end: Rounded = Field(alias="video.parts.span.end")
    title: str
    shape: Shape = Field(alias="video.shape")
    crop: float | None = Field(alias="video.crop")
    state: VideoState = Field(description="`outdated` once the clip has changed; ask for it again")
    progress: float
    error: str
    warnings: list[str]


@router.post("/recordings/{int:id}/clips", response={201: HotSpotOut})
def make_a_clip(request: HttpRequest, id: int, sent: ClipIn) -> Any:
    """Only `parts` are needed."""
    episode = analysed_episode(id)
    clip = edits.new_clip(episode.recording, _parts(sent, episode))
    edits.tighten(episode, fields := sent.dict(exclude={"parts"}), clip)
    vars(clip).update(fields)
    with changing(episode.recording):
        clip.save()
    request_hot_spot_words(episode.recording)
    return get_object_or_404(HotSpot, clip=clip)


@router.get("/clips/{int:id}", response=HotSpotOut)
def get_a_clip(request: HttpRequest, id: int) -> Any:
    return get_object_or_404(HotSpot, pk=id, clip__dismissed=False)


@router.patch("/clips/{int:id}", response=HotSpotOut)
def change_a_clip(request: HttpRequest, id: int, sent: ClipIn) -> Any:
    """Only the fields that are sent. The id of a suggestion makes that a clip."""
    spot = get_object_or_404(HotSpot, pk=id)
    episode, clip = analysed_episode(spot.recording_id), spot.as_clip()
    seen, fields = clip.parts, sent.dict(exclude_unset=True)
    if "parts" in fields:
        fields |= edits.with_parts(_parts(sent, episode))
        vars(clip).update(fields)
    edits.tighten(episode, fields, clip)
    with changing(episode.recording):
        if (spot := get_object_or_404(HotSpot, pk=id)).as_clip().parts != seen:
            raise HttpError(409, "Someone else has just changed this clip. Read it again.")
        spot.decide(**fields, dismissed=False)
    request_hot_spot_words(episode.recording)
    return get_object_or_404(HotSpot, pk=id)


@router.delete("/clips/{int:id}", response={204: None})
def delete_a_clip(request: HttpRequest, id: int) -> None:
    """Its stretch may then be suggested again."""
    with changing(get_a_clip(request, id).recording):
        Clip.objects.filter(card=id).delete()


@router.get("/clips/{int:id}/file", openapi_extra=FILE)
def download_a_clip_in_its_parts(request: HttpRequest, id: int, format: Audio = "mp3") -> Any:
    spot = get_object_or_404(HotSpot, pk=id)
    return audio_response(request, spot.recording, [spot.parts], format, spot.heading)


@router.get("/recordings/{int:id}/clips.zip", openapi_extra=FILE)
def download_the_best_clips(request: HttpRequest, id: int, wanted: Query[ZipChoice]) -> Any:
    """The `top` 5, or the `starred`, each with its SRT and text. MP4 must have been rendered."""
    episode = analysed_episode(id)
    if not (spots := _chosen(episode, wanted)):
        raise HttpError(409, "This recording has no such clips.")
    if wanted.format != "mp4":
        if wanted.shape:
            raise HttpError(422, "shape: Only an mp4 has one.")
        clips = [(spot.parts, spot.heading) for spot in spots]
        return zip_response(request, episode, clips, wanted.format)
    ready = [_rendered(episode, spot, wanted.shape) for spot in spots]
    return videos.videos_zip_response(request, episode, ready)


@router.post("/recordings/{int:id}/videos", response={202: list[VideoOut]})
def render_videos(request: HttpRequest, id: int, wanted: Query[VideosIn]) -> Any:
    """Of the `top` 5, the `starred`, one `hot_spot`, or from `start` to `end`.

    Those that are done or on their way are not rendered twice.
    """
    episode = analysed_episode(id)
    is_span = wanted.start is not None or wanted.end is not None
    if sum((bool(wanted.top), wanted.starred, wanted.hot_spot is not None, is_span)) > 1:
        raise HttpError(422, "Send one of top, starred, hot_spot, or start and end.")
    if wanted.title and not is_span:
        raise HttpError(422, "title: A hot spot has its own; send it with start and end.")
    shape, crop = wanted.shape or style_of(episode.recording.show).shape, wanted.crop
    if is_span:
        if wanted.start is None or wanted.end is None:
            raise HttpError(422, "Send both start and end.")
        parts = Parts([span_within(episode.duration, wanted.start, wanted.end)])
        made = [videos.request_video(episode, parts, shape, crop, title=wanted.title)]
    else:
        spots = _chosen(episode, wanted)
        if wanted.hot_spot is not None:
            spots = [get_object_or_404(episode.recording.hot_spots, pk=wanted.hot_spot)]
        if crop is None:
            made = videos.request_videos(episode, spots, wanted.shape or "")
        else:
            made = [videos.request_video(episode, spot, shape, crop) for spot in spots]
    return list(videos.statuses(made))


@router.get("/recordings/{int:id}/videos", response=list[VideoOut])
@paginate(Pages, present=videos.statuses)
def list_videos(request: HttpRequest, id: int) -> Any:
    """The latest first, with those that the show has rendered for each new episode."""
    return analysed_episode(id).recording.videos.select_related("hot_spot", "job")


@router.get("/videos/{int:id}", response=VideoOut)
def get_a_video(request: HttpRequest, id: int) -> Any:
    return videos.status_of(get_object_or_404(Video.objects.select_related("job"), pk=id))


@router.get("/videos/{int:id}/file", openapi_extra=FILE)
def download_a_video(request: HttpRequest, id: int) -> HttpResponseBase:
    return videos.video_response(request, get_object_or_404(Video, pk=id))


@router.delete("/videos/{int:id}", response={204: None})
def delete_a_video(request: HttpRequest, id: int) -> None:
    """Rendering is cancelled too."""
    videos.delete_video(get_object_or_404(Video, pk=id))


def _parts(sent: ClipIn, episode: Episode) -> list[Span]:
    duration = round(episode.duration, 3)
    if not (parts := [Span(x.start, x.end) for x in sent.parts]):
        raise HttpError(422, "parts: Send at least one.")
    for at, (before, part) in enumerate(pairwise([Span(0, 0), *parts])):
        faults = {
            "It must end after it starts": not part.duration > 0,
            f"It must lie within 0 to {duration} s": part.start < 0 or part.end > duration,
            "The parts must be in order of time": part.start < before.start,
            "It overlaps the part before it": part.start < before.end,
        }
        if fault := next(filter(faults.get, faults), None):
            raise HttpError(422, f"parts.{at}: {fault}.")
    return merge_spans(parts)


def _chosen(episode: Episode, wanted: ClipChoice) -> list[HotSpot]:
    if wanted.starred:
        return episode.starred[: wanted.top]
    return episode.best[: wanted.top or TOP]


def _rendered(episode: Episode, spot: HotSpot, shape: str | None) -> Video:
    found = spot.videos.filter(shape=shape) if shape else spot.videos.all()
    if ready := next((x for x in found if videos.status_of(x, episode).is_done), None):
        return ready
    raise HttpError(409, NOT_RENDERED)
