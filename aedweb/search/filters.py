"""What narrows a search, on the page and in the API."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from aedweb.analyses.models import HotSpot, Person, Speaker
from aedweb.common.formatting import label_name
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.order import newest_first
from aedweb.search.query import MOST_WORDS, Query
from detection.core.events import PASSAGE, REACTION, REACTIONS

LONGEST_QUERY = 500
_SUBMITS = {"data-submits": True}


class Filters(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=LONGEST_QUERY)
    label = forms.CharField(required=False)
    show = forms.ModelChoiceField(
        Show.objects.all(), required=False, empty_label="All shows", widget=forms.Select(_SUBMITS)
    )
    since = forms.DateField(label="From", required=False, input_formats=["%Y-%m-%d"])
    until = forms.DateField(label="To", required=False, input_formats=["%Y-%m-%d"])
    speaker = forms.CharField(label="Person", required=False)
    reaction = forms.ChoiceField(
        required=False,
        widget=forms.Select(_SUBMITS),
        choices=[("", "Any reaction"), *((label, label_name(label)) for label in REACTIONS)],
    )
    kind = forms.ChoiceField(
        required=False,
        widget=forms.Select(_SUBMITS),
        choices=[("", "Any kind"), (REACTION, "Hot spots"), (PASSAGE, "Passages")],
    )
    starred = forms.BooleanField(required=False, widget=forms.CheckboxInput(_SUBMITS))

    def clean_q(self) -> Query:
        query = Query.parse(self.cleaned_data["q"])
        if self.cleaned_data["q"] and not query:
            raise forms.ValidationError("Type a word or a number. Punctuation is ignored.")
        if sum(len(term.words) for term in query.terms) > MOST_WORDS:
            raise forms.ValidationError(f"A search takes at most {MOST_WORDS} words.")
        return query

    def clean_speaker(self) -> str:
        name: str = self.cleaned_data["speaker"]
        if name and not Person.objects.called(name).exists():
            raise forms.ValidationError(f"Nobody is named “{name}”.")
        return name

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This date lies before the first.")
        return self.cleaned_data

    @property
    def query(self) -> Query:
        return self.cleaned_data["q"]

    def recordings(self) -> QuerySet[Recording]:
        """Newest first. A recording without a date lies within no dates."""
        lookups = {"show": "show", "since": "date__gte", "until": "date__lte"}
        chosen = {lookup: self.cleaned_data[name] for name, lookup in lookups.items()}
        wanted = {lookup: value for lookup, value in chosen.items() if value}
        return newest_first(Recording.objects.filter(**wanted))

    def speakers(self) -> QuerySet[Speaker] | None:
        """Only a person counts: "Speaker 1" is someone else in each recording."""
        name = self.cleaned_data["speaker"]
        own = Speaker.objects.shown().filter(person__in=Person.objects.called(name))
        return own if name else None

    @property
    def asks_for_hot_spots(self) -> bool:
        return any(self.cleaned_data[name] for name in ("reaction", "kind", "starred"))

    def hot_spots(self) -> QuerySet[HotSpot]:
        lookups = {"reaction": "reaction_labels__contains", "kind": "kind", "starred": "starred"}
        chosen = {lookup: self.cleaned_data[name] for name, lookup in lookups.items()}
        return HotSpot.objects.shown().filter(**{key: x for key, x in chosen.items() if x})
