"""The Library page, and what it does to one recording or to many at once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.db import transaction
from django.db.models import Max, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from aedweb.analyses import actions
from aedweb.analyses.transcription import give_file, request_transcript, transcript_in
from aedweb.common.errors import wants_json
from aedweb.common.forms import LineField, LinesField, SharedForm, ids_in, valid
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.library import picker
from aedweb.library.listing import STATES, listing, matching
from aedweb.recordings.air_time import spelled_out, typed_air_time
from aedweb.recordings.files import TOO_LARGE
from aedweb.recordings.models import SHOW_NAME_LENGTH, TITLE_LENGTH, Recording, show_named
from aedweb.totals.tables import Totals, download_log

# For the recordings in each of these states, the page offers an action on them all.
OFFERS = {"outdated": "renew", "transcribable": "catch_up"}
# More than a page of them would hold up the request, and are left to a job.
MOST_AT_ONCE = 25


class Action(NamedTuple):
    """It applies to the recordings that are `fit`. `done` and `doing` start a message."""

    apply: Callable[[Recording, Detector | None], object]
    done: str
    doing: str
    fit: Q = Q()
    unfit: str = "no longer there"


_ANALYSIS = ("Queued an analysis of", "Queueing an analysis of")
_TRANSCRIPT = ("Queued a transcript of", "Queueing a transcript of")
ACTIONS = {
    "reanalyse": Action(partial(actions.reanalyse, bulk=True), *_ANALYSIS),
    # With today's version of each one's own detector.
    "renew": Action(
        lambda row, _: actions.reanalyse(row, row.analyses.current().get().detector, bulk=True),
        *_ANALYSIS,
        STATES["outdated"],
    ),
    "transcribe": Action(
        lambda row, _: request_transcript(row, bulk=True),
        *_TRANSCRIPT,
        Q(summary__transcribed=False),
        "transcribed already or not analysed yet",
    ),
    # Only for as long as each one's show wants it.
    "catch_up": Action(
        lambda row, _: request_transcript(row, automatic=True),
        *_TRANSCRIPT,
        STATES["transcribable"],
    ),
    "delete": Action(lambda row, _: actions.delete_recording(row), "Deleted", "Deleting"),
}


class OptionsForm(forms.Form):
    """Without a detector, the show's default is used."""

    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    detector = forms.ModelChoiceField(
        Detector.objects.available(),
        required=False,
        error_messages={"invalid_choice": "This detector no longer exists. Reload the page."},
    )


class SelectionForm(OptionsForm):
    """`recordings` has the ids that the page listed, in one field however many they are."""

    recordings = forms.CharField(error_messages={"required": "Tick at least one recording."})

    def clean_recordings(self) -> list[int]:
        return list(dict.fromkeys(ids_in(self.cleaned_data["recordings"].split())))


class DetailsForm(SharedForm):
    title = LineField(max_length=TITLE_LENGTH, error_messages={"required": "Give it a title."})
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    aired = LineField(required=False, label="Broadcast date")
    identifier = LineField(required=False)
    description = LinesField(required=False)
    rights = LinesField(required=False)


def library(request: HttpRequest) -> HttpResponse:
    limit = {"max_bytes": settings.MAX_UPLOAD_BYTES, "too_large": TOO_LARGE}
    context = listing(request) | limit | {"detectors": Detector.objects.available()}
    return render(request, "library/library.html", context)


def rows(request: HttpRequest) -> HttpResponse:
    """The parts of the library that change, for htmx to poll."""
    return render(request, "library/live.html", listing(request))


def pick(request: HttpRequest) -> HttpResponse:
    """What a picker of recordings has searched for."""
    name, among = request.GET.get("name", ""), request.GET.get("among", "")
    if among not in picker.AMONG:
        raise BadRequest
    found = picker.matches(name, among, request.GET.get(f"{name}-q", ""), request.GET.get("page"))
    return render(request, "parts/picker_found.html", found)


def offer(request: HttpRequest, state: str) -> HttpResponse:
    """One that a login has put aside returns with the next version of a detector."""
    version = Detector.objects.outdated().aggregate(pk=Max("pk", default=0))["pk"]
    recordings = Recording.objects.filter(STATES[state])
    jobs = Job.objects.filter(name="act_on_many", arguments__action=OFFERS[state])
    queued = jobs.filter(state__in=ACTIVE).exists()
    if request.method != "POST":
        if queued or request.session.get(f"declined_{state}") == version:
            return HttpResponse()
        rows = dict(recordings.values_list("pk", "duration"))
        context = {"state": state, "count": len(rows), "seconds": sum(filter(None, rows.values()))}
        return render(request, "library/offer.html", context | {"ids": " ".join(map(str, rows))})
    if "later" in request.POST:
        request.session[f"declined_{state}"] = version
    elif not queued:
        ids = list(recordings.values_list("pk", flat=True))
        if "recordings" in request.POST:
            offered = set(valid(SelectionForm(request.POST)).cleaned_data["recordings"])
            ids = [pk for pk in ids if pk in offered]
        if ids:
            messages.success(request, _act_later(ids, OFFERS[state]))
    return redirect("library:library")


def upload(request: HttpRequest) -> HttpResponse:
    chosen, files = valid(OptionsForm(request.POST)).cleaned_data, request.FILES.getlist("file")
    if len(files) != 1:
        raise ValidationError("Send exactly one file.")
    words = [transcript_in(file) for file in request.FILES.getlist("transcript")]
    recording, created = actions.submit(files[0], **chosen)
    if words:
        give_file(recording, words[0])
    url = reverse("episodes:episode", args=[recording.pk])
    return _done(request, id=recording.pk, title=recording.title, url=url, created=created)


def transcript(request: HttpRequest, pk: int) -> HttpResponse:
    """Says where the words came from, and takes a file in their place."""
    recording = get_object_or_404(Recording, pk=pk)
    if request.method != "POST":
        return render(request, "episodes/origin.html", {"recording": recording})
    if not (files := request.FILES.getlist("transcript")):
        raise ValidationError("Choose an SRT, WebVTT or JSON file.")
    give_file(recording, transcript_in(files[0], recording.duration))
    return _done(request)


@transaction.atomic
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.locked(), pk=pk)
    stored = {name: getattr(recording, name) for name in DetailsForm.base_fields}
    changes = DetailsForm(stored | {"aired": spelled_out(recording.aired)}, request.POST).changes()
    # Read only once it is changed, since the dialog shows no seconds.
    if "aired" in changes:
        try:
            changes["aired"] = typed_air_time(changes["aired"])
        except ValueError as error:
            raise ValidationError(str(error)) from error
    actions.change_details(recording, changes)
    return _done(request)


def reanalyse(request: HttpRequest, pk: int) -> HttpResponse:
    detector = valid(OptionsForm(request.POST)).cleaned_data["detector"]
    return act(request, pk, lambda row: actions.reanalyse(row, detector))


@transaction.atomic
def act(request: HttpRequest, pk: int, action: Callable[[Recording], object]) -> HttpResponse:
    action(get_object_or_404(Recording.objects.locked(), pk=pk))
    return _done(request)


def music_log(request: HttpRequest, format: str) -> Any:
    """Of the ticked recordings, or of those that the Library or Totals has filtered."""
    ticked = ids_in(request.POST.get("recordings", "").split())
    ids = ticked if request.method == "POST" else matching(request.GET)
    return download_log(request, Totals(request.GET).recordings().filter(pk__in=ids), format)


def act_on_selection(request: HttpRequest, action: str) -> HttpResponse:
    if action not in {"move", *ACTIONS}:
        raise Http404
    chosen = valid(SelectionForm(request.POST)).cleaned_data
    ids = chosen["recordings"]
    if action == "move":
        return _done(request, message=_move(ids, chosen["show"]))
    act_on = _act_later if len(ids) > MOST_AT_ONCE else _act_now
    return _done(request, message=act_on(ids, action, chosen["detector"]))


def _done(request: HttpRequest, **answer: Any) -> HttpResponse:
    return JsonResponse(answer) if wants_json(request) else redirect("library:library")


@transaction.atomic
def _move(ids: list[int], show_name: str) -> str:
    show = show_named(show_name)
    moved = _counted(actions.move_to_show(Recording.objects.filter(pk__in=ids), show))
    return f"Moved {moved} to {show}." if show else f"Moved {moved} out of any show."


def _act_now(ids: list[int], name: str, detector: Detector | None) -> str:
    action = ACTIONS[name]
    done = sum(_apply(action, pk, detector) for pk in ids)
    rest = f" Left out {len(ids) - done}: {action.unfit}." if done < len(ids) else ""
    return f"{action.done} {_counted(done)}.{rest}"


def _act_later(ids: list[int], name: str, detector: Detector | None = None) -> str:
    title = f"{ACTIONS[name].doing} {_counted(len(ids))}"
    chosen = detector and detector.pk
    enqueue(act_on_many, title, Lane.LONG, ids=ids, action=name, detector_id=chosen)
    return f"{title} in the background."


def act_on_many(run: Run, ids: list[int], action: str, detector_id: int | None) -> None:
    detector = Detector.objects.get(pk=detector_id) if detector_id else None
    for pk in run.each(ACTIONS[action].doing.split()[0], ids):
        _apply(ACTIONS[action], pk, detector)


@transaction.atomic
def _apply(action: Action, pk: int, detector: Detector | None) -> bool:
    recording = Recording.objects.locked().filter(pk=pk).first()
    if not (recording and Recording.objects.filter(action.fit, pk=pk).exists()):
        return False
    action.apply(recording, detector)
    return True


def _counted(count: int) -> str:
    return f"{count:,} recording{pluralize(count)}"
