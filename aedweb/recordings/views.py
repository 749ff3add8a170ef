from django import forms
from django.http import Http404, HttpRequest, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect

from aedweb.common.forms import valid
from aedweb.recordings.files import is_whole, load_peaks, ranged_response
from aedweb.recordings.models import LOST_ORIGINAL, Recording
from detection.core.events import Span

DEFAULT_POINTS = 2000


class PeaksQuery(forms.Form):
    start = forms.FloatField(required=False)
    end = forms.FloatField(required=False)
    points = forms.IntegerField(required=False, min_value=1, max_value=20_000)


def playback(request: HttpRequest, pk: int) -> HttpResponseBase:
    recording = get_object_or_404(Recording, pk=pk)
    if not is_whole(recording.playback):
        return redirect("recordings:original", pk)
    return ranged_response(request, recording.playback.path, "audio/mp4")


def original(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Browsers play most originals, if with less exact seeking, until the copy has been made."""
    recording = get_object_or_404(Recording, pk=pk)
    if not recording.has_original:
        raise Http404(LOST_ORIGINAL)
    # No type of its own, so that no upload is ever shown as a page.
    return ranged_response(request, recording.original.path, "application/octet-stream")


def peaks(request: HttpRequest, pk: int) -> JsonResponse:
    waveform = load_peaks(get_object_or_404(Recording, pk=pk))
    start, end, points = valid(PeaksQuery(request.GET), naming=True).cleaned_data.values()
    span = Span(start or 0, waveform.duration if end is None else max(end, start or 0))
    outline = waveform.outline(span, points or DEFAULT_POINTS)
    heights = outline.heights.round(4).tolist()
    return JsonResponse({"start": outline.start, "step": outline.step, "heights": heights})
