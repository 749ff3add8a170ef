"""An episode's videos, and what can be done to one."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.clips import rendering
from aedweb.clips.models import Video
from aedweb.clips.videos import (
    NOT_RENDERED,
    Studio,
    status_of,
    statuses,
    video_response,
    videos_zip_response,
)
from aedweb.common.errors import error_response
from aedweb.common.forms import go_to
from aedweb.episodes.episode import Episode
from aedweb.episodes.views.common import episode_view
from aedweb.jobs import queue
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError

PAGE_SIZE = 12
TOP = 5


def gallery(request: HttpRequest, videos: QuerySet[Video]) -> dict[str, Any]:
    """The context of clips/gallery.html."""
    videos = videos.select_related("recording", "hot_spot", "job")
    page = Paginator(videos, PAGE_SIZE).get_page(request.GET.get("page"))
    return {"page": page, "statuses": list(statuses(page))}


@require_safe
@episode_view
def episode_videos(request: HttpRequest, episode: Episode) -> HttpResponse:
    context = gallery(request, episode.recording.videos.order_by("start", "id"))
    context |= {"recording": episode.recording, "starred": len(episode.starred), "top": TOP}
    return render(request, "clips/episode.html", context)


@require_safe
def summary(request: HttpRequest, pk: int) -> HttpResponse:
    """The episode's page asks for it before the first analysis is done, too."""
    recording = get_object_or_404(Recording, pk=pk)
    context = {"recording": recording, "count": recording.videos.count()}
    return render(request, "clips/summary.html", context)


@require_POST
@episode_view
def render_many(request: HttpRequest, episode: Episode) -> HttpResponse:
    studio, starred = Studio(episode), request.POST.get("which") == "starred"
    if not (spots := episode.starred if starred else studio.best(TOP)):
        raise ValidationError(f"This episode has no {'starred ' * starred}hot spot or passage.")
    rendering.request_videos(studio, spots)
    return go_to(request, reverse("clips:episode", args=[episode.recording.pk]))


@require_safe
@episode_view
def videos_zip(request: HttpRequest, episode: Episode) -> HttpResponseBase:
    found = statuses(episode.recording.videos.order_by("start", "id"))
    if not (videos := [status.video for status in found if status.is_done]):
        raise ValidationError("No video of this episode is ready yet.")
    return videos_zip_response(request, episode, videos)


@require_safe
def tile(request: HttpRequest, pk: int) -> HttpResponse:
    return _tile(request, pk)


@require_safe
def file(request: HttpRequest, pk: int) -> HttpResponseBase:
    status = status_of(get_object_or_404(Video, pk=pk))
    if not status.is_done:
        return error_response(request, 409, NOT_RENDERED)
    return video_response(request, status)


@require_POST
def again(request: HttpRequest, pk: int) -> HttpResponse:
    video = get_object_or_404(Video, pk=pk)
    if not (episode := Episode.of(video.recording)):
        raise Http404
    part = video.hot_spot or video.span
    try:
        rendering.request_video(Studio(episode), part, video.shape, video.crop, title=video.title)
    except DetectionError as error:
        return error_response(request, 400, str(error))
    return _tile(request, pk)


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    if job := get_object_or_404(Video, pk=pk).job:
        queue.cancel(job)
    return _tile(request, pk)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    for video in Video.objects.filter(pk=pk):
        rendering.delete_video(video)
    return HttpResponse()


def _tile(request: HttpRequest, pk: int) -> HttpResponse:
    """Nothing, once the video has been deleted."""
    if not (video := Video.objects.filter(pk=pk).first()):
        return HttpResponse()
    context = {"status": status_of(video), "show": "show" in request.GET}
    return render(request, "clips/tile.html", context)
