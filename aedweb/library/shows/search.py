"""Ranks and filters the hot spots of the whole library."""

import re

from django import forms
from django.db.models import Q, QuerySet

from aedweb.analyses.models import HotSpot, Speaker
from aedweb.common.formatting import label_name
from aedweb.common.forms import LineField
from aedweb.recordings.models import Show
from detection.core.events import REACTIONS

MOST_TERMS = 12
_SUBMITS = {"data-submits": True}


class Filters(forms.Form):
    q = LineField(required=False)
    show = forms.ModelChoiceField(
        Show.objects.all(), required=False, empty_label="All shows", widget=forms.Select(_SUBMITS)
    )
    reaction = forms.ChoiceField(
        required=False,
        widget=forms.Select(_SUBMITS),
        choices=[("", "Any reaction"), *((label, label_name(label)) for label in REACTIONS)],
    )
    speaker = LineField(required=False)
    starred = forms.BooleanField(required=False, widget=forms.CheckboxInput(_SUBMITS))

    @property
    def terms(self) -> list[str]:
        """Words and "quoted phrases". Phones type curly quotes; Whisper writes straight ones."""
        text = self.cleaned_data["q"].translate(str.maketrans("“”‘’", "\"\"''"))
        found = re.findall(r'"([^"]*)"|([^\s"]+)', text)
        return [term for pair in found if (term := "".join(pair).strip())][:MOST_TERMS]


def ranking(filters: Filters) -> QuerySet[HotSpot]:
    """Best first."""
    chosen = filters.cleaned_data
    wanted = {
        "recording__show": chosen["show"],
        "starred": chosen["starred"],
        "reaction_labels__contains": chosen["reaction"],
        "speaker__title": chosen["speaker"],
    }
    spots = HotSpot.objects.shown().filter(**{k: value for k, value in wanted.items() if value})
    spots = spots.filter(*(_has("text", term) | _has("title", term) for term in filters.terms))
    return spots.order_by("-score", "pk").prefetch_related("recording__show", "speaker")


def speakers() -> list[str]:
    """The names that people gave, then the detector's numbers."""
    titles = Speaker.objects.shown().order_by().values_list("title", flat=True).distinct()
    return sorted(titles, key=lambda title: (title.startswith("Speaker ") * len(title), title))


def marked(text: str, terms: list[str]) -> list[str]:
    """The text in parts, of which every second one is a term."""
    if not terms:
        return [text]
    return re.split(f"({'|'.join(map(re.escape, terms))})", text, flags=re.IGNORECASE)


def _has(field: str, term: str) -> Q:
    # SQLite knows the case of ASCII letters only, and a regular expression is five times slower.
    casings = {term, term.lower(), term.upper(), term.capitalize(), term.title()}
    spellings = [term] if term.isascii() else casings
    return Q(*((f"{field}__icontains", spelling) for spelling in spellings), _connector=Q.OR)
