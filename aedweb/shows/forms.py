"""A show's settings."""

from typing import Any

from django import forms
from django.forms import model_to_dict
from django.http import QueryDict
from django.utils import timezone

from aedweb.analyses.rebuild import mark_stale
from aedweb.clips.models import SHAPE_CHOICES, ShowStyle, stored_artwork, style_of
from aedweb.common.forms import LineField, SharedForm
from aedweb.recordings.models import SHOW_NAME_LENGTH, Show, find_show
from aedweb.recordings.transcripts import LANGUAGES
from detection.core.transcript import BEST, QUICK, USUAL
from detection.video.clip import MAX_ARTWORK_BYTES

NAMES_LENGTH = 500
MOST_TOP_CLIPS = 10


def _colour() -> forms.Field:
    messages = {"invalid": "A colour looks like #1a2b3c."}
    return forms.RegexField(r"^#[0-9a-fA-F]{6}\Z", widget=forms.ColorInput, error_messages=messages)


class NameForm(forms.Form):
    name = LineField(max_length=SHOW_NAME_LENGTH)
    show: Show | None = None

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if find_show(name) not in (None, self.show):
            raise forms.ValidationError("There is a show of that name already.")
        return name


class LookForm(forms.Form):
    background = _colour()
    accent = _colour()
    shape = forms.ChoiceField(choices=SHAPE_CHOICES, label="Usual shape")
    artwork = forms.FileField(
        required=False,
        help_text="JPEG, PNG, WebP or GIF, best square, up to 10 MB.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif"}),
    )
    remove_artwork = forms.BooleanField(required=False, label="Remove the artwork")

    def new_artwork(self) -> dict[str, Any]:
        """The fields of `ShowStyle` that it changes, if any."""
        file = self.cleaned_data["artwork"]
        if not file and not self.cleaned_data["remove_artwork"]:
            return {}
        artwork = stored_artwork(file.read(MAX_ARTWORK_BYTES + 1)) if file else b""
        return {"artwork": artwork, "artwork_was_uploaded": True}


class SettingsForm(NameForm, LookForm, SharedForm):
    language = forms.ChoiceField(
        choices=[("", "Detect it in each episode"), *LANGUAGES.items()],
        required=False,
        help_text="Choose one only if nothing else is spoken. It overrules the sound and the feed.",
    )
    quality = forms.ChoiceField(
        choices=[(QUICK, "Quick"), (USUAL, "Usual"), (BEST, "Best, and slowest")],
        help_text="A new language or quality changes existing words only with “Transcribe again”.",
    )
    transcribes = forms.ChoiceField(
        label="Talk to transcribe",
        choices=[(Show.ALL, "All talk"), (Show.HOT_SPOTS, "Only the hot spots")],
        help_text="Search, passages and chapters need all talk.",
    )
    names = forms.CharField(
        required=False,
        max_length=NAMES_LENGTH,
        help_text="People and places that the transcripts should spell your way, between commas.",
    )
    top_clips = forms.TypedChoiceField(
        coerce=int,
        choices=[(n, f"The best {n}" if n else "None") for n in range(MOST_TOP_CLIPS + 1)],
        label="Videos of each new episode",
        help_text="Of its hot spots and passages, rendered once the episode is transcribed.",
    )

    def __init__(self, show: Show, data: QueryDict | None = None) -> None:
        self.show, self.style = show, style_of(show)
        self.of_style = model_to_dict(self.style, ["background", "accent", "shape", "top_clips"])
        super().__init__(model_to_dict(show, [*self.base_fields]) | self.of_style, data)

    def save(self, artwork: dict[str, Any]) -> None:
        changes = self.changes()
        look = {name: changes.pop(name) for name in self.of_style if name in changes}
        if look.get("top_clips") and not self.style.top_clips:
            look["top_clips_since"] = timezone.now()
        ShowStyle.objects.update_or_create(look | artwork, show=self.show)
        Show.objects.filter(pk=self.style.show_id).update(**changes)
        if "names" in changes:
            mark_stale(self.style.show.recordings.all())
