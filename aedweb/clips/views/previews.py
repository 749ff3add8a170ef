"""The dialog in which a hot spot is previewed and rendered."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from aedweb.clips import rendering
from aedweb.clips.forms import FramingForm, StillForm
from aedweb.clips.videos import Status, Studio
from aedweb.common.heavy import in_turn
from aedweb.episodes.episode import Episode
from aedweb.episodes.views.common import episode_view, valid
from aedweb.recordings.waveform import load_peaks
from detection.audio.peaks import HOP
from detection.video.clip import VideoClip


@require_safe
@episode_view
def storyboard(request: HttpRequest, episode: Episode, spot_id: int) -> HttpResponseBase:
    from detection.video import preview

    clip = _clip(episode, spot_id, valid(FramingForm(request.GET)))
    points = round(clip.span.duration / HOP) + 2
    peaks = load_peaks(episode.recording).outline(clip.span, points).heights
    return in_turn(request, 0, lambda _: JsonResponse(preview.storyboard(clip, peaks)))


@require_safe
@episode_view
def still(request: HttpRequest, episode: Episode, spot_id: int, whole: bool) -> HttpResponseBase:
    from detection.video import preview

    clip = _clip(episode, spot_id, form := valid(StillForm(request.GET)))
    seconds = min(form.cleaned_data["at"] or 0, clip.span.duration)
    draw = preview.source_still if whole else preview.still
    return in_turn(request, 0, lambda _: HttpResponse(draw(clip, seconds), "image/jpeg"))


@require_http_methods(["GET", "HEAD", "POST"])
@episode_view
def videos_of_spot(request: HttpRequest, episode: Episode, spot_id: int) -> JsonResponse:
    """A hot spot's videos, the latest first. A POST asks for one."""
    studio, spot = Studio(episode), get_object_or_404(episode.recording.hot_spots, pk=spot_id)
    if request.method == "POST":
        rendering.request_video(studio, spot, **valid(FramingForm(request.POST)).cleaned_data)
    videos = [_video(studio.status(video)) for video in spot.videos.select_related("job")]
    return JsonResponse({"usualShape": studio.style.shape, "videos": videos})


def _clip(episode: Episode, spot_id: int, framing: FramingForm) -> VideoClip:
    spot = get_object_or_404(episode.recording.hot_spots, pk=spot_id)
    episode.recording.original_path()
    rendering.check_length(spot.span)
    data = framing.cleaned_data
    return Studio(episode).clip(spot.span, spot.title, data["shape"], data["crop"])


def _video(status: Status) -> dict[str, Any]:
    video = status.video
    shown = ("state", "stage", "progress", "error", "warnings")
    return {name: getattr(status, name) for name in shown} | {
        "shape": video.shape,
        "crop": video.crop,
        "url": reverse("clips:file", args=[video.pk]),
        "cancel": reverse("clips:cancel", args=[video.pk]),
    }
