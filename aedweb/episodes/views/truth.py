"""Adds a stretch of the corrected timeline to the recording's ground truth."""

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from aedweb.common.errors import error_response
from aedweb.episodes import editing
from aedweb.episodes.changes.base import SpanForm
from aedweb.episodes.episode import Episode
from aedweb.episodes.views.common import episode_view, valid
from aedweb.truth.forms import OwnLabelsField
from aedweb.truth.store import StaleTruth, save_corrections

STALE_TIMELINE = "The timeline has just changed. Look it over, then save again."


class TruthForm(SpanForm):
    version = forms.IntegerField(min_value=0)
    own_labels = OwnLabelsField()

    def __init__(self, request: HttpRequest, episode: Episode) -> None:
        super().__init__(request.POST)
        labels = {*episode.analysis.rules.labels, *(event.label for event in episode.events)}
        self.fields["labels"] = forms.MultipleChoiceField(
            choices=[(label, label) for label in labels], required=False
        )

    def clean(self) -> None:
        if not self.errors and not self.covered_labels:
            self.add_error("labels", "Tick at least one.")

    @property
    def covered_labels(self) -> list[str]:
        return [*self.cleaned_data["labels"], *self.cleaned_data["own_labels"]]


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
                labels=form.covered_labels,
                spans=[form.span_within(episode.duration)],
                version=form.cleaned_data["version"],
            )
    except editing.StaleEdit:
        return error_response(request, 409, STALE_TIMELINE)
    except StaleTruth as error:
        return error_response(request, 409, f"{error} Reload the page to go on.")
    return JsonResponse({"version": truth.version})
