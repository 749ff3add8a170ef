"""A form field that chooses among any number of recordings, by searching and ticking."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django import forms
from django.db.models import Q, QuerySet
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from aedweb.common.forms import ids_in
from aedweb.recordings.models import TITLE_LENGTH, Recording, newest_first, page_of_recordings
from aedweb.search.searches import named
from detection.evaluation.wording import some

PAGE_SIZE = 30
# The recordings that a picker can offer, by a name that its searches send along.
AMONG = {"all": Q(), "with-truth": Q(ground_truth__isnull=False), "without-show": Q(show=None)}


class Picked(NamedTuple):
    """The ticked ids and, with `every_match`, all that the search for `typed` finds.

    `titles` has a line with the id and title of each ticked one, to name any that is gone since.
    """

    ticked: Sequence[Any] = ()
    typed: str = ""
    every_match: bool = False
    titles: str = ""


def _offered(among: str) -> QuerySet[Recording]:
    return newest_first(Recording.objects.filter(AMONG[among]))


def matches(name: str, among: str, typed: str, page: str | None = None) -> dict[str, Any]:
    """What templates/parts/picker_found.html lists."""
    ids = named(_offered(among), typed)
    listed = page_of_recordings(ids, page, PAGE_SIZE, *_shown_with(among))
    return {"name": name, "among": among, "typed": typed, "page": listed, "chosen": []}


def _shown_with(among: str) -> list[str]:
    return ["ground_truth"] if among == "with-truth" else []


class Picker(forms.Widget):
    def __init__(self, among: str) -> None:
        super().__init__()
        self.among = among

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Picked:
        ticked = forms.SelectMultiple().value_from_datadict(data, files, name) or ()
        typed, titles = (data.get(f"{name}-{part}", "") for part in ("q", "titles"))
        return Picked(ticked, typed, f"{name}-all" in data, titles)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        choice = value if isinstance(value, Picked) else Picked(value or ())
        recordings = _offered(self.among).select_related("show", *_shown_with(self.among))
        chosen = list(recordings.filter(pk__in=ids_in(choice.ticked)))
        context = matches(name, self.among, choice.typed)
        return render_to_string("parts/picker.html", context | {"choice": choice, "chosen": chosen})


class RecordingsField(forms.Field):
    """Cleans to a queryset. `initial` is a list of ids, and `among` a key of `AMONG`."""

    default_error_messages = {"required": "Choose at least one recording."}

    def __init__(self, among: str = "all", **options: Any) -> None:
        super().__init__(widget=Picker(among), **options)

    def clean(self, value: Picked) -> QuerySet[Recording]:
        recordings = _offered(self.widget.among)
        ids = set(recordings.filter(pk__in=ids_in(value.ticked)).values_list("pk", flat=True))
        if gone := sorted(set(map(str, value.ticked)) - set(map(str, ids))):
            known = dict(line.partition(" ")[::2] for line in value.titles.splitlines())
            titles = some([known.get(pk, f"recording {pk}")[:TITLE_LENGTH] for pk in gone])
            raise forms.ValidationError(f"Deleted or changed meanwhile, and so unticked: {titles}.")
        if value.every_match:
            ids |= set(named(recordings, value.typed))
        if self.required and not ids:
            raise forms.ValidationError(self.error_messages["required"], "required")
        return Recording.objects.filter(pk__in=ids)
