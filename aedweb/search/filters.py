"""What narrows a search or the totals, on the page, in the API and in commands."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from aedweb.analyses.models import HotSpot, Person, Speaker
from aedweb.common.formatting import label_name
from aedweb.common.forms import DayField
from aedweb.recordings.air_time import within
from aedweb.recordings.models import Recording, Show, find_show
from aedweb.search.query import MOST_WORDS, Query
from aedweb.search.vocabulary import expanded
from detection.core.events import PASSAGE, REACTION, REACTIONS

LONGEST_QUERY = 500
_SUBMITS = {"data-submits": True}
_REACTIONS = [("", "Any reaction"), *((label, label_name(label)) for label in REACTIONS)]
_KINDS = [("", "Any kind"), (REACTION, "Hot spots"), (PASSAGE, "Passages")]


class _ShowByName(forms.CharField):
    def clean(self, value: Any) -> Show | None:
        if not (name := super().clean(value)):
            return None
        if not (show := find_show(name)):
            raise forms.ValidationError(f"There is no show named “{name}”.")
        return show


class Scope(forms.Form):
    """The recordings of a show, or of all, that were broadcast from `since` to `until`.

    Pages know a show by its id, and programs `by_name`.
    """

    show = forms.ModelChoiceField(
        Show.objects.all(),
        required=False,
        empty_label="All shows",
        widget=forms.Select(_SUBMITS),
        error_messages={"invalid_choice": "This show no longer exists."},
    )
    since = DayField(required=False, label="From")
    until = DayField(required=False, label="To")

    def __init__(self, choices: Mapping[str, Any], *, by_name: bool = False) -> None:
        super().__init__(choices)
        if by_name:
            self.fields["show"] = _ShowByName(required=False)

    def clean_until(self) -> date | None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("The last day must not come before the first.")
        return until

    def causes(self) -> str:
        return " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items())

    def recordings(self) -> QuerySet[Recording]:
        """A recording without a date lies within no dates."""
        days = within(self.cleaned_data["since"], self.cleaned_data["until"])
        return Recording.objects.filter(self._chosen(show="show"), days)

    def _chosen(self, **lookups: str) -> Q:
        """Each look-up with the value of its field, if that has one."""
        values = {lookup: self.cleaned_data[field] for lookup, field in lookups.items()}
        return Q(**{lookup: value for lookup, value in values.items() if value})


class Filters(Scope):
    q = forms.CharField(label="Search", required=False, max_length=LONGEST_QUERY)
    match = forms.ChoiceField(required=False, choices=[("words", "Words"), ("meaning", "Meaning")])
    label = forms.CharField(required=False)
    speaker = forms.CharField(label="Person", required=False)
    reaction = forms.ChoiceField(required=False, widget=forms.Select(_SUBMITS), choices=_REACTIONS)
    kind = forms.ChoiceField(required=False, widget=forms.Select(_SUBMITS), choices=_KINDS)
    starred = forms.BooleanField(required=False, widget=forms.CheckboxInput(_SUBMITS))

    def clean_q(self) -> Query:
        query = Query.parse(self.cleaned_data["q"])
        if self.cleaned_data["q"] and not query:
            raise forms.ValidationError("Type a word or a number. Punctuation is ignored.")
        if sum(len(term.words) for term in query.terms) > MOST_WORDS:
            raise forms.ValidationError(f"A search takes at most {MOST_WORDS} words.")
        return expanded(query)

    def clean_speaker(self) -> str:
        name: str = self.cleaned_data["speaker"]
        if name and not Person.objects.called(name).exists():
            raise forms.ValidationError(f"Nobody is named “{name}”.")
        return name

    @property
    def query(self) -> Query:
        return self.cleaned_data["q"]

    @property
    def by_meaning(self) -> bool:
        return bool(self.query) and self.cleaned_data["match"] == "meaning"

    @property
    def within_hot_spots(self) -> bool:
        return any(self.cleaned_data[name] for name in ("reaction", "kind", "starred"))

    def speakers(self) -> QuerySet[Speaker] | None:
        """Only a person counts: "Speaker 1" is someone else in each recording."""
        if not (name := self.cleaned_data["speaker"]):
            return None
        return Speaker.objects.shown().filter(person__in=Person.objects.called(name))

    def hot_spots(self) -> QuerySet[HotSpot]:
        chosen = self._chosen(
            reaction_labels__contains="reaction", kind="kind", clip__starred="starred"
        )
        return HotSpot.objects.shown().filter(chosen)

    def hot_spots_in_scope(self) -> QuerySet[HotSpot]:
        spots, recordings = self.hot_spots(), self.recordings()
        if recordings.query.has_filters():
            spots = spots.filter(recording__in=recordings.order_by())
        if (speakers := self.speakers()) is not None:
            spots = spots.filter(recording__in=speakers.values("recording"))
        return spots
