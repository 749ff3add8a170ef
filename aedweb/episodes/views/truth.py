"""Saves the corrected timeline as the recording's ground truth."""

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from aedweb.common.errors import error_response
from aedweb.episodes import editing
from aedweb.episodes.changes.base import SpanForm
from aedweb.episodes.episode import Episode
from aedweb.episodes.views.common import episode_view, valid
from aedweb.truth.store import StaleTruth, save_corrections

STALE_TIMELINE = "The timeline has just changed. Look it over, then save again."


class TruthForm(SpanForm):
    version = forms.IntegerField(min_value=0)

    def __init__(self, request: HttpRequest, episode: Episode) -> None:
        super().__init__(request.POST)
        labels = {*episode.analysis.rules.labels, *(event.label for event in episode.events)}
        self.fields["labels"] = forms.MultipleChoiceField(
            choices=[(label, label) for label in labels],
            error_messages={"required": "Tick at least one."},
        )


@require_POST
@episode_view
def save_truth(request: HttpRequest, episode: Episode) -> HttpResponse:
    try:
        with transaction.atomic():
            episode = editing.locked(episode.recording, request.POST.get("revision", ""))
            form = valid(TruthForm(request, episode))
            truth = save_corrections(
                episode.recording,
                episode.events,
                labels=form.cleaned_data["labels"],
                spans=[form.span_within(episode.duration)],
                version=form.cleaned_data["version"],
            )
    except editing.StaleEdit:
        return error_response(request, 409, STALE_TIMELINE)
    except StaleTruth as error:
        return error_response(request, 409, f"{error} Reload the page to go on.")
    return JsonResponse({"version": truth.version})
