"""The pages of videos: an episode's, and the dialog that previews one."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from aedweb.clips import videos
from aedweb.clips.models import SHAPE_CHOICES, Video, style_of
from aedweb.clips.videos import TOP, VideoStatus
from aedweb.common.forms import go_to, paged, valid
from aedweb.common.throttle import throttle
from aedweb.episodes.episode import Episode
from aedweb.episodes.views import episode_view
from aedweb.jobs import queue
from aedweb.recordings.files import load_peaks
from aedweb.recordings.models import Recording
from detection.audio.sidecars import HOP
from detection.video.clip import VideoClip

PAGE_SIZE = 12


class FramingForm(forms.Form):
    shape = forms.ChoiceField(choices=SHAPE_CHOICES)
    crop = forms.FloatField(required=False, min_value=0, max_value=1)


class StillForm(FramingForm):
    at = forms.FloatField(required=False, min_value=0)


def gallery(request: HttpRequest, rows: QuerySet[Video]) -> dict[str, Any]:
    """The context of clips/gallery.html."""
    rows = rows.select_related("recording", "hot_spot", "job")
    page = paged(request, rows, PAGE_SIZE)
    return {"page": page, "statuses": list(videos.statuses(page))}


@episode_view
def episode_videos(request: HttpRequest, episode: Episode) -> HttpResponse:
    context = gallery(request, episode.recording.videos.order_by("start", "id"))
    context |= {"recording": episode.recording, "starred": len(episode.starred), "top": TOP}
    return render(request, "clips/episode.html", context)


def summary(request: HttpRequest, pk: int) -> HttpResponse:
    """The episode's page asks for it before the first analysis is done, too."""
    recording = get_object_or_404(Recording, pk=pk)
    context = {"recording": recording, "count": recording.videos.count()}
    return render(request, "clips/summary.html", context)


@episode_view
def render_many(request: HttpRequest, episode: Episode) -> HttpResponse:
    starred = request.POST.get("which") == "starred"
    if not (spots := episode.starred if starred else episode.best[:TOP]):
        raise ValidationError(f"This episode has no {'starred ' * starred}hot spot or passage.")
    videos.request_videos(episode, spots)
    return go_to(request, reverse("clips:episode", args=[episode.recording.pk]))


@episode_view
def videos_zip(request: HttpRequest, episode: Episode) -> HttpResponseBase:
    found = videos.statuses(episode.recording.videos.order_by("start", "id"))
    if not (done := [status.video for status in found if status.is_done]):
        raise ValidationError("No video of this episode is ready yet.")
    return videos.videos_zip_response(request, episode, done)


def tile(request: HttpRequest, pk: int) -> HttpResponse:
    """Nothing, once the video has been deleted."""
    if not (video := Video.objects.select_related("job").filter(pk=pk).first()):
        return HttpResponse()
    context = {"status": videos.status_of(video), "show": "show" in request.GET}
    return render(request, "clips/tile.html", context)


def file(request: HttpRequest, pk: int) -> HttpResponseBase:
    return videos.video_response(request, get_object_or_404(Video, pk=pk))


def again(request: HttpRequest, pk: int) -> HttpResponse:
    video = get_object_or_404(Video, pk=pk)
    if not (episode := Episode.of(video.recording)):
        raise Http404
    part = video.hot_spot or video.parts
    videos.request_video(episode, part, video.shape, video.crop, title=video.title)
    return tile(request, pk)


def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    if job := get_object_or_404(Video, pk=pk).job:
        queue.cancel(job)
    return tile(request, pk)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    for video in Video.objects.filter(pk=pk):
        videos.delete_video(video)
    return HttpResponse()


@episode_view
def storyboard(request: HttpRequest, episode: Episode, spot_id: int) -> HttpResponseBase:
    from detection.video import preview

    clip = _clip(episode, spot_id, valid(FramingForm(request.GET), naming=True))
    points = round(clip.parts.span.duration / HOP) + 2
    peaks = load_peaks(episode.recording).outline(clip.parts.span, points).heights
    return throttle(request, 0, lambda _: JsonResponse(preview.storyboard(clip, peaks)))


@episode_view
def still(request: HttpRequest, episode: Episode, spot_id: int, whole: bool) -> HttpResponseBase:
    from detection.video import preview

    clip = _clip(episode, spot_id, form := valid(StillForm(request.GET), naming=True))
    seconds = min(form.cleaned_data["at"] or 0, clip.parts.duration)
    draw = preview.source_still if whole else preview.still
    return throttle(request, 0, lambda _: HttpResponse(draw(clip, seconds), "image/jpeg"))


@episode_view
def videos_of_spot(request: HttpRequest, episode: Episode, spot_id: int) -> JsonResponse:
    """A hot spot's videos, the latest first. A POST asks for one."""
    spot = get_object_or_404(episode.recording.hot_spots, pk=spot_id)
    if request.method == "POST":
        form = valid(FramingForm(request.POST), naming=True)
        videos.request_video(episode, spot, **form.cleaned_data)
    rows = [_video(videos.status_of(video, episode)) for video in spot.videos.select_related("job")]
    return JsonResponse({"usualShape": style_of(episode.recording.show).shape, "videos": rows})


def _clip(episode: Episode, spot_id: int, framing: FramingForm) -> VideoClip:
    spot = get_object_or_404(episode.recording.hot_spots, pk=spot_id)
    shape, crop = framing.cleaned_data["shape"], framing.cleaned_data["crop"]
    return videos.drawable_clip(episode, Video(hot_spot=spot, shape=shape, crop=crop))


def _video(status: VideoStatus) -> dict[str, Any]:
    video = status.video
    shown = ("state", "stage", "progress", "error", "warnings", "is_old")
    return {name: getattr(status, name) for name in shown} | {
        "shape": video.shape,
        "crop": video.crop,
        "url": reverse("clips:file", args=[video.pk]),
        "cancel": reverse("clips:cancel", args=[video.pk]),
    }
