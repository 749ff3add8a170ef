"""The episode page and the data that it reads."""

from itertools import groupby

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from aedweb.analyses.status import status_of
from aedweb.detectors.models import Detector
from aedweb.episodes.changes.base import SpanForm
from aedweb.episodes.changes.hot_spots import PASSAGE_SECONDS
from aedweb.episodes.changes.speakers import MOST_SPEAKERS
from aedweb.episodes.curves import scaled, thinned
from aedweb.episodes.episode import Episode
from aedweb.episodes.state import page_state
from aedweb.episodes.views.common import episode_view, user_of, valid
from aedweb.recordings.models import Recording, Show
from aedweb.truth.store import truth_of
from detection.exports.catalogue import EXPORTS


class CurvesQuery(SpanForm):
    points = forms.IntegerField(min_value=1, max_value=20_000)


@require_safe
def episode(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.select_related("show"), pk=pk)
    status = status_of(recording)
    exports = groupby(EXPORTS.values(), key=lambda export: export.group)
    context = {
        "recording": recording,
        "state": page_state(status, user_of(request)),
        "current": status.current,
        "exports": [(group, list(members)) for group, members in exports],
        "detectors": Detector.objects.available(),
        "shows": Show.objects.all(),
        "speaker_counts": range(1, MOST_SPEAKERS + 1),
        "passage_lengths": PASSAGE_SECONDS,
        "truth": truth_of(recording),
    }
    return render(request, "episodes/episode.html", context)


@require_safe
def state(request: HttpRequest, pk: int) -> JsonResponse:
    status = status_of(get_object_or_404(Recording, pk=pk))
    return JsonResponse(page_state(status, user_of(request), request.GET.get("revision", "")))


@require_safe
@episode_view
def curves(request: HttpRequest, episode: Episode, kind: str) -> JsonResponse:
    query = valid(CurvesQuery(request.GET))
    span, points = query.span_within(episode.duration), query.cleaned_data["points"]
    evidence = episode.analysis.load_evidence()
    if kind == "scores":
        return JsonResponse(thinned(evidence.scores, span, points, peaks=True))
    if kind == "features" and evidence.features:
        return JsonResponse(thinned(scaled(evidence.features), span, points, peaks=False))
    raise Http404("This detector has no such curves.")
