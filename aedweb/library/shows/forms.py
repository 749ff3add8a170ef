from django import forms
from django.http import QueryDict

from aedweb.common.forms import LineField, SharedForm
from aedweb.library.picker import RecordingsField
from aedweb.library.shows.languages import LANGUAGES
from aedweb.recordings.models import SHOW_NAME_LENGTH, Show

# Whisper's prompt has room for little more.
NAMES_LENGTH = 500


class ShowForm(SharedForm):
    name = LineField(max_length=SHOW_NAME_LENGTH)
    language = forms.ChoiceField(
        choices=[("", "Detect it in each episode"), *LANGUAGES.items()],
        required=False,
        help_text="Words that were already found change only with “Transcribe again”.",
    )
    transcribes = forms.ChoiceField(
        label="Transcribe",
        choices=[(Show.ALL, "All talk"), (Show.HOT_SPOTS, "Only the hot spots")],
        required=False,
        help_text="Search, passages and chapters need all talk.",
    )
    names = LineField(
        required=False,
        max_length=NAMES_LENGTH,
        help_text="People and places that the transcripts should spell your way, between commas.",
    )
    old_name = LineField(required=False, widget=forms.HiddenInput)
    old_language = LineField(required=False, widget=forms.HiddenInput)
    old_transcribes = LineField(required=False, widget=forms.HiddenInput)
    old_names = LineField(required=False, max_length=NAMES_LENGTH, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, show: Show) -> None:
        self.show = show
        self.stored = {x: getattr(show, x) for x in ("name", "language", "transcribes", "names")}
        seen = {f"old_{field}": value for field, value in self.stored.items()}
        super().__init__(data, initial=self.stored | seen)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        others = Show.objects.exclude(pk=self.show.pk).values_list("name", flat=True)
        if name.casefold() in map(str.casefold, others):
            raise forms.ValidationError("There is a show of that name already.")
        return name

    def save(self) -> Show:
        changes = self.changes_to(self.stored)
        for field, value in changes.items():
            setattr(self.show, field, value)
        self.show.save(update_fields=changes if self.show.pk else None)
        return self.show


class MoveForm(forms.Form):
    """Without a `target`, the episodes leave their show."""

    recordings = RecordingsField(error_messages={"required": "Tick at least one episode."})
    target = forms.ModelChoiceField(Show.objects.all(), required=False)


class AddForm(MoveForm):
    recordings = RecordingsField("without-show")
