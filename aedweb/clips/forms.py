from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils import timezone

from aedweb.clips.models import SHAPE_CHOICES, ShowStyle
from aedweb.clips.styles import MAX_ARTWORK_BYTES, stored_artwork
from detection.core.errors import DetectionError

MOST_TOP_CLIPS = 10
_COLOUR = RegexValidator(r"^#[0-9a-fA-F]{6}\Z", "A colour looks like #1a2b3c.")


class FramingForm(forms.Form):
    shape = forms.ChoiceField(choices=SHAPE_CHOICES)
    crop = forms.FloatField(required=False, min_value=0, max_value=1)


class StillForm(FramingForm):
    at = forms.FloatField(required=False, min_value=0)


class ColoursForm(forms.Form):
    background = forms.CharField(validators=[_COLOUR], widget=forms.ColorInput)
    accent = forms.CharField(validators=[_COLOUR], widget=forms.ColorInput)
    shape = forms.ChoiceField(choices=SHAPE_CHOICES, label="Usual shape")


class StyleForm(ColoursForm):
    artwork = forms.FileField(
        required=False,
        help_text="JPEG, PNG, WebP or GIF, best square, up to 10 MB.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif"}),
    )
    remove_artwork = forms.BooleanField(required=False, label="Remove the artwork")
    top_clips = forms.TypedChoiceField(
        coerce=int,
        choices=[(n, f"The best {n}" if n else "None") for n in range(MOST_TOP_CLIPS + 1)],
        label="Render for each new episode",
        help_text="Hot spots first, then passages, once the episode is transcribed.",
    )

    def clean_artwork(self) -> bytes | None:
        if not (file := self.cleaned_data["artwork"]):
            return None
        try:
            return stored_artwork(file.read(MAX_ARTWORK_BYTES + 1))
        except DetectionError as error:
            raise forms.ValidationError(str(error)) from error

    def changes_to(self, style: ShowStyle) -> dict[str, Any]:
        data = self.cleaned_data
        changes = {name: data[name] for name in ("background", "accent", "shape", "top_clips")}
        if data["top_clips"] and not style.top_clips:
            changes["top_clips_since"] = timezone.now()
        if data["artwork"] or data["remove_artwork"]:
            changes |= {"artwork": data["artwork"] or b"", "artwork_was_uploaded": True}
        return changes
