"""The pages of people."""

from collections import Counter

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from aedweb.analyses.models import NAME_LENGTH, Person
from aedweb.common.forms import LineField, SharedForm, go_to, ids_in, paged
from aedweb.episodes.views import user_of
from aedweb.people import actions, voices
from aedweb.recordings.models import Recording
from aedweb.search.query import Query, searchable
from detection.core.errors import DetectionError

PEOPLE_A_PAGE, VOICES_A_PAGE = 50, 25
DONE = {"confirm": "Confirmed", "reject": "Rejected", "reconsider": "Took back the rejection of"}
_CHOICE_ERRORS = {
    "required": "Choose a person.",
    "invalid_choice": "That person has just been merged or deleted.",
}
_PERSON = forms.ModelChoiceField(Person.objects.all(), error_messages=_CHOICE_ERRORS)
_PEOPLE = forms.ModelMultipleChoiceField(Person.objects.all(), error_messages=_CHOICE_ERRORS)
_RECORDING = forms.ModelChoiceField(Recording.objects.all())


class NameForm(SharedForm):
    name = LineField(max_length=NAME_LENGTH, help_text="It changes in every programme.")


def people(request: HttpRequest) -> HttpResponse:
    query = Query.parse(request.GET.get("q", "")[:200], prefixes=True)
    everyone = Person.objects.listed().labels()
    ids = [pk for pk, name in everyone.items() if query.matches(searchable(name))]
    page = paged(request, ids, PEOPLE_A_PAGE)
    suggested = Counter((x.person, x.sure) for x in (voices.suggest(list(page)) if ids else ()))
    shown = voices.with_totals(Person.objects.all()).in_bulk(list(page))
    rows = [
        (shown[pk], everyone[pk], suggested[pk, True], suggested[pk, False])
        for pk in page
        if pk in shown
    ]
    return render(request, "people/list.html", {"page": page, "rows": rows})


def person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(voices.with_totals(Person.objects.all()), pk=pk)
    suggestions, rejections = voices.suggest([pk]), voices.rejections(person)
    page = paged(request, voices.programmes(person), VOICES_A_PAGE)
    uncompared, lacks_current = voices.uncompared(person)
    others = Person.objects.listed().exclude(pk=pk).labels()
    namesakes = person.namesakes().order_by("pk")[:VOICES_A_PAGE]
    context = {
        "person": person,
        "sample": voices.sample_of(person),
        "suggested": len(suggestions),
        "sure": min(VOICES_A_PAGE, sum(x.sure for x in suggestions)),
        "comparisons": voices.comparisons(suggestions[:VOICES_A_PAGE]),
        "uncompared": uncompared,
        "lacks_current": lacks_current,
        "page": page,
        "programmes": [voices.Sample(speaker) for speaker in page],
        "waiting": person.speakers.filter(title="", merged_into=None).count(),
        "rejected": rejections.count(),
        "rejections": [voices.Sample(speaker) for speaker in rejections[:VOICES_A_PAGE]],
        "form": NameForm({"name": person.name}),
        "others": others.items(),
        "namesakes": [(x.pk, others.get(x.pk), voices.sample_of(x)) for x in namesakes],
        "places": voices.places(person),
    }
    return render(request, "people/person.html", context)


def in_episode(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of the episode page under its speakers."""
    recording = get_object_or_404(Recording, pk=pk)
    # A name from another show is offered with that show, so that picking it says who is meant.
    own = dict(Person.objects.beside(recording).values_list("pk", "name").distinct())
    others = [label for pk, label in Person.objects.all().with_shows().items() if pk not in own]
    suggested = voices.comparisons(voices.suggest(recording=recording))
    named = recording.speakers.shown().exclude(person=None)
    context = {
        "comparisons": voices.namesakes_in(recording) + suggested,
        "speakers": named.values("person", "person__name"),
        "names": [*dict.fromkeys(own.values()), *others],
    }
    return render(request, "people/episode.html", context)


def decide(request: HttpRequest, pk: int, decision: str) -> HttpResponse:
    """On `only` one speaker, or else on all that are ticked."""
    if decision not in DONE:
        raise Http404
    person = get_object_or_404(Person, pk=pk)
    ids = ids_in(request.POST.getlist("only") or request.POST.getlist("speakers"))
    if not 0 < len(ids) <= actions.MOST_DECIDED_AT_ONCE:
        raise DetectionError(f"Tick from 1 to {actions.MOST_DECIDED_AT_ONCE} voices first.")
    done = actions.decide(person, decision, ids, user_of(request))
    message = f"{DONE[decision]} {done} voice{pluralize(done)}."
    if done < len(ids):
        message += f" Left out {len(ids) - done} that had changed meanwhile."
    if "in_place" in request.POST:
        return JsonResponse({"message": message})
    return _back_to(request, person, message)


def rename(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=pk)
    if changes := NameForm({"name": person.name}, request.POST).changes():
        actions.rename(person, changes["name"])
    return go_to(request, reverse("people:person", args=[pk]))


def merge(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=pk)
    actions.merge(person, target := _PERSON.clean(request.POST.get("target")))
    return _back_to(request, target, f"Merged {person} into {target}.")


def merge_namesakes(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=pk)
    ticked = _PEOPLE.clean(ids_in(request.POST.getlist("namesakes")))
    namesakes = list(person.namesakes().filter(pk__in=ticked)[:VOICES_A_PAGE])
    for namesake in namesakes:
        actions.merge(namesake, person)
    return _back_to(request, person, f"Merged {len(namesakes)} into {person}.")


def separate(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=pk)
    namesake = actions.separate(person, _RECORDING.clean(request.POST.get("recording")))
    return _back_to(request, namesake, f"Separated {namesake.label} from {person.label}.")


def relearn(request: HttpRequest, pk: int) -> HttpResponse:
    count = actions.relearn(person := get_object_or_404(Person, pk=pk))
    message = f"Analysing {count} programme{pluralize(count)} again. Come back when that is done."
    return _back_to(request, person, message)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actions.delete(person := get_object_or_404(Person, pk=pk))
    messages.success(request, f"Deleted {person} and their stored voice.")
    return go_to(request, reverse("people:list"))


def _back_to(request: HttpRequest, person: Person, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, reverse("people:person", args=[person.pk]))
