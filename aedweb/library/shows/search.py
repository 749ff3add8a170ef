"""Ranks and filters the hot spots of the whole library."""

import re
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import F, Q, QuerySet, Value

from aedweb.analyses.models import Analysis, HotSpot
from aedweb.common.formatting import label_name
from aedweb.common.forms import LineField
from aedweb.episodes.listing import refresh_listings
from aedweb.episodes.models import ListedHotSpot, SpeakerName
from aedweb.episodes.speakers import speaker_title, voice_titled
from aedweb.recordings.models import Show
from detection.core.events import REACTIONS

MOST_TERMS = 12
_SUBMITS = {"data-submits": True}
_COLUMNS = ("start", "end", "score", "text", "speaker", "reaction_labels", "pk")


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


@dataclass(frozen=True)
class Ranking:
    """Best first, for a `Paginator`. An edited episode's rows stand in for its detected ones."""

    detected: QuerySet[HotSpot]
    edited: QuerySet[ListedHotSpot]

    def __len__(self) -> int:
        return self.detected.count() + self.edited.count()

    def __getitem__(self, rows: slice) -> list[dict[str, Any]]:
        detected = self.detected.order_by().values(
            *_COLUMNS, episode=F("analysis__recording"), name=Value(""), star=Value(False)
        )
        edited = self.edited.values(
            *_COLUMNS, episode=F("recording"), name=F("title"), star=F("starred")
        )
        return list(detected.union(edited, all=True).order_by("-score", "episode", "pk")[rows])


def ranking(filters: Filters) -> Ranking:
    refresh_listings()
    chosen = filters.cleaned_data
    unedited = Analysis.objects.current().filter(recording__edit_state=None)
    edited = ListedHotSpot.objects.all()
    if chosen["show"]:
        unedited = unedited.filter(recording__show=chosen["show"])
        edited = edited.filter(recording__show=chosen["show"])
    detected = HotSpot.objects.filter(analysis__in=unedited)
    if chosen["starred"]:
        detected, edited = detected.none(), edited.filter(starred=True)
    for term in filters.terms:
        detected = detected.filter(_has("text", term))
        edited = edited.filter(_has("text", term) | _has("title", term))
    both = Q()
    if chosen["reaction"]:
        both &= Q(reaction_labels__contains=chosen["reaction"])
    if speaker := chosen["speaker"]:
        both &= Q(speaker__in=[speaker, voice_titled(speaker)])
    return Ranking(detected.filter(both), edited.filter(both))


def speakers() -> list[str]:
    """The names that people gave, then the detector's numbers."""
    names = SpeakerName.objects.order_by("name").values_list("name", flat=True).distinct()
    voices = HotSpot.objects.exclude(speaker="").order_by().values_list("speaker", flat=True)
    numbered = sorted(voices.distinct(), key=lambda voice: (len(voice), voice))
    return list(dict.fromkeys([*names, *map(speaker_title, numbered)]))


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
