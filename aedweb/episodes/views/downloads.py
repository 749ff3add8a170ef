from django.core.exceptions import ValidationError
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from aedweb.analyses.models import HotSpot
from aedweb.episodes import downloads
from aedweb.episodes.changes.hot_spots import ClipForm
from aedweb.episodes.episode import Episode
from aedweb.episodes.views.common import episode_view, valid
from detection.exports.catalogue import EXPORTS


@require_safe
@episode_view
def export(request: HttpRequest, episode: Episode, key: str) -> FileResponse:
    if key not in EXPORTS:
        raise Http404("There is no such export.")
    options = {name: name in request.GET for name in ("starred", "passages")}
    return downloads.export_response(episode, EXPORTS[key], **options)


@require_safe
@episode_view
def clip(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    form = valid(ClipForm(request.GET))
    span, title = form.span_within(episode.duration), form.cleaned_data["title"]
    return downloads.clip_response(request, episode.recording, span, _known(format), title)


@require_safe
@episode_view
def starred_zip(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    spots = sorted(_starred(episode), key=lambda spot: spot.span)
    return downloads.zip_response(request, episode, spots, _known(format))


@require_safe
@episode_view
def reel(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    return downloads.reel_response(request, episode.recording, _starred(episode), _known(format))


def _starred(episode: Episode) -> list[HotSpot]:
    if spots := episode.starred:
        return spots
    raise ValidationError("No hot spot of this episode is starred.")


def _known(format: str) -> str:
    if format not in downloads.AUDIO_FORMATS:
        raise Http404("Clips come as MP3 or WAV.")
    return format
