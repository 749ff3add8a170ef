"""The pages of people."""

from collections import Counter
from collections.abc import Callable
from functools import wraps

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.analyses.models import NAME_LENGTH, Person
from aedweb.common.errors import error_response
from aedweb.common.forms import Conflict, LineField, SharedForm, go_to, ids_in, refusal
from aedweb.episodes.views.common import user_of
from aedweb.people import actions, listing
from aedweb.people.suggestions import suggest, uncompared
from aedweb.recordings.models import Recording
from aedweb.search.query import Query, searchable
from detection.core.errors import DetectionError


class NameForm(SharedForm):
    name = LineField(max_length=NAME_LENGTH, help_text="It changes in every programme.")
    old_name = LineField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, person: Person) -> None:
        super().__init__(data, initial={"name": person.name, "old_name": person.name})


class MergeForm(forms.Form):
    target = forms.ModelChoiceField(
        Person.objects.all(),
        error_messages={
            "required": "Choose a person.",
            "invalid_choice": "That person has just been merged or deleted.",
        },
    )


PEOPLE_A_PAGE, VOICES_A_PAGE = 50, 25
DONE = {"confirm": "Confirmed", "reject": "Rejected", "reconsider": "Took back the rejection of"}
PersonView = Callable[..., HttpResponse]


def changes_person(view: PersonView) -> PersonView:
    @require_POST
    @wraps(view)
    def with_person(request: HttpRequest, pk: int, **words: str) -> HttpResponse:
        try:
            return view(request, get_object_or_404(Person, pk=pk), **words)
        except DetectionError as error:
            return error_response(request, 400, str(error))

    return with_person


@require_safe
def people(request: HttpRequest) -> HttpResponse:
    query = Query.parse(request.GET.get("q", "")[:200])
    everyone = Person.objects.listed().values_list("pk", "name")
    ids = [pk for pk, name in everyone if not query or query.matches(searchable(name))]
    page = Paginator(ids, PEOPLE_A_PAGE).get_page(request.GET.get("page"))
    suggested = Counter((x.person, x.sure) for x in suggest(list(page))) if ids else Counter()
    shown = listing.with_totals(Person.objects.filter(pk__in=list(page))).order_by("key")
    rows = [(x, suggested[x.pk, True], suggested[x.pk, False]) for x in shown]
    return render(request, "people/list.html", {"page": page, "rows": rows})


@require_safe
def person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(listing.with_totals(Person.objects.all()), pk=pk)
    suggestions, rejections = suggest([pk]), listing.rejections(person)
    page = Paginator(listing.programmes(person), VOICES_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "person": person,
        "sample": listing.sample_of(person),
        "suggested": len(suggestions),
        "sure": min(VOICES_A_PAGE, sum(x.sure for x in suggestions)),
        "comparisons": listing.comparisons(suggestions[:VOICES_A_PAGE]),
        "uncompared": uncompared(person),
        "page": page,
        "programmes": listing.samples(page),
        "waiting": person.speakers.filter(title="", merged_into=None).count(),
        "rejected": rejections.count(),
        "rejections": listing.samples(rejections[:VOICES_A_PAGE]),
        "form": NameForm(None, person),
        "others": Person.objects.listed().exclude(pk=pk).values_list("pk", "name"),
    }
    return render(request, "people/person.html", context)


@require_safe
def in_episode(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of the episode page under its speakers."""
    recording = get_object_or_404(Recording, pk=pk)
    context = {
        "comparisons": listing.comparisons(suggest(recording=recording)),
        "speakers": recording.speakers.shown().exclude(person=None).values("person", "title"),
        "names": Person.objects.listed().values_list("name", flat=True),
    }
    return render(request, "people/episode.html", context)


@changes_person
def decide(request: HttpRequest, person: Person, decision: str) -> HttpResponse:
    """On `only` one speaker, or else on all that are ticked."""
    if decision not in actions.DECISIONS:
        raise Http404
    ids = ids_in(request.POST.getlist("only") or request.POST.getlist("speakers"))
    if not 0 < len(ids) <= actions.MOST_DECIDED_AT_ONCE:
        raise DetectionError(f"Tick from 1 to {actions.MOST_DECIDED_AT_ONCE} voices first.")
    done = actions.DECISIONS[decision](person, ids, user_of(request))
    message = f"{DONE[decision]} {done} voice{pluralize(done)}."
    if done < len(ids):
        message += f" Left out {len(ids) - done} that had changed meanwhile."
    if "in_place" in request.POST:
        return JsonResponse({"message": message})
    return _back_to(request, person, message)


@changes_person
def rename(request: HttpRequest, person: Person) -> HttpResponse:
    form = NameForm(request.POST, person)
    if not form.is_valid():
        return refusal(request, form)
    try:
        if changes := form.changes_to({"name": person.name}):
            actions.rename(person, changes["name"])
    except Conflict as conflict:
        return conflict.response(request)
    return go_to(request, reverse("people:person", args=[person.pk]))


@changes_person
def merge(request: HttpRequest, person: Person) -> HttpResponse:
    form = MergeForm(request.POST)
    if not form.is_valid():
        return refusal(request, form)
    actions.merge(person, target := form.cleaned_data["target"])
    return _back_to(request, target, f"Merged {person} into {target}.")


@changes_person
def relearn(request: HttpRequest, person: Person) -> HttpResponse:
    count = actions.relearn(person)
    message = f"Analysing {count} programme{pluralize(count)} again. Come back when that is done."
    return _back_to(request, person, message)


@changes_person
def delete(request: HttpRequest, person: Person) -> HttpResponse:
    actions.delete(person)
    messages.success(request, f"Deleted {person} and their stored voice.")
    return go_to(request, reverse("people:list"))


def _back_to(request: HttpRequest, person: Person, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, reverse("people:person", args=[person.pk]))
