"""Everything that the episode page posts."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from aedweb.analyses import actions
from aedweb.analyses.status import status_of
from aedweb.analyses.transcribing import request_transcript
from aedweb.episodes import editing
from aedweb.episodes.changes import CHANGES
from aedweb.episodes.episode import Episode
from aedweb.episodes.state import page_state
from aedweb.episodes.views.common import episode_view, user_of, valid
from aedweb.recordings.models import Recording

STALE = "Someone else has just changed this episode, so your change was not saved."


@require_POST
@episode_view
def change(request: HttpRequest, episode: Episode, name: str) -> JsonResponse:
    """Answers with the new state, also when it refuses an edit made on an old one."""
    if name not in CHANGES:
        raise Http404("There is no such edit.")
    form, user, recording = valid(CHANGES[name](request.POST)), user_of(request), episode.recording
    form.prepare(episode)
    seen = request.POST.get("revision", "")
    try:
        editing.edit(recording, seen, lambda fresh: form.apply(fresh, user))
    except editing.StaleEdit:
        return JsonResponse({"error": STALE, **page_state(status_of(recording), user)}, status=409)
    return JsonResponse(page_state(status_of(recording), user))


@require_POST
@episode_view
def transcribe(request: HttpRequest, episode: Episode) -> JsonResponse:
    request_transcript(episode.recording, again="again" in request.POST)
    return JsonResponse({})


@require_POST
@episode_view
def repair(request: HttpRequest, episode: Episode) -> JsonResponse:
    actions.repair(episode.recording)
    return JsonResponse({})


@require_POST
def show_result(request: HttpRequest, pk: int) -> HttpResponse:
    """Switch to the stored result of another detector."""
    recording = get_object_or_404(Recording, pk=pk)
    form = forms.Form(request.POST)
    form.fields["analysis"] = forms.ModelChoiceField(recording.analyses.finished())
    if form.is_valid():
        actions.make_current(form.cleaned_data["analysis"])
    else:
        messages.error(request, "That result has just been replaced. Choose again.")
    return redirect("episodes:episode", pk)
