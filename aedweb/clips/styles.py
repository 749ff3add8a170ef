"""A show's artwork and colours."""

from io import BytesIO
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils import timezone

from aedweb.clips.models import SHAPE_CHOICES, ShowStyle
from aedweb.common.forms import SharedForm
from aedweb.recordings.models import Show
from detection.core.errors import DetectionError
from detection.video.clip import MAX_ARTWORK_BYTES as MAX_ARTWORK_BYTES
from detection.video.clip import Look

MOST_TOP_CLIPS = 10
_COLOUR = RegexValidator(r"^#[0-9a-fA-F]{6}\Z", "A colour looks like #1a2b3c.")


def style_of(show: Show | None) -> ShowStyle:
    """Unsaved, and with the defaults, until someone changes it."""
    return (show and ShowStyle.objects.filter(show=show).first()) or ShowStyle(show=show)


def settings_of(style: ShowStyle) -> dict[str, Any]:
    return {name: getattr(style, name) for name in ("background", "accent", "shape", "top_clips")}


def look_of(style: ShowStyle, shape: str, crop: float | None = None) -> Look:
    return Look(shape, crop, bytes(style.artwork) or None, style.background, style.accent)


def set_artwork(show: Show, data: bytes, *, keep_own: bool = False) -> None:
    """Raises `DetectionError` for what is no image, or too large a one.

    A feed passes `keep_own`, so that it never replaces artwork that a person has uploaded.
    """
    artwork = stored_artwork(data)
    ShowStyle.objects.get_or_create(show=show)
    styles = ShowStyle.objects.filter(show=show)
    styles = styles.filter(artwork_was_uploaded=False) if keep_own else styles
    styles.update(artwork=artwork, artwork_was_uploaded=not keep_own)


def stored_artwork(data: bytes) -> bytes:
    """Encoded anew, so that nothing but a stranger's pixels is kept."""
    from detection.video.card import decode_artwork

    output = BytesIO()
    decode_artwork(data).save(output, "JPEG", quality=92, subsampling=0)
    return output.getvalue()


class FramingForm(forms.Form):
    shape = forms.ChoiceField(choices=SHAPE_CHOICES)
    crop = forms.FloatField(required=False, min_value=0, max_value=1)


class StillForm(FramingForm):
    at = forms.FloatField(required=False, min_value=0)


class ColoursForm(forms.Form):
    background = forms.CharField(validators=[_COLOUR], widget=forms.ColorInput)
    accent = forms.CharField(validators=[_COLOUR], widget=forms.ColorInput)
    shape = forms.ChoiceField(choices=SHAPE_CHOICES, label="Usual shape")


class StyleForm(ColoursForm, SharedForm):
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
    old_background = forms.CharField(required=False, widget=forms.HiddenInput)
    old_accent = forms.CharField(required=False, widget=forms.HiddenInput)
    old_shape = forms.CharField(required=False, widget=forms.HiddenInput)
    old_top_clips = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def clean_old_top_clips(self) -> int:
        return self.cleaned_data["old_top_clips"] or 0

    def clean_artwork(self) -> bytes | None:
        if not (file := self.cleaned_data["artwork"]):
            return None
        try:
            return stored_artwork(file.read(MAX_ARTWORK_BYTES + 1))
        except DetectionError as error:
            raise forms.ValidationError(str(error)) from error

    def style_changes(self, style: ShowStyle) -> dict[str, Any]:
        data = self.cleaned_data
        changes = self.changes_to(settings_of(style))
        if changes.get("top_clips") and not style.top_clips:
            changes["top_clips_since"] = timezone.now()
        if data["artwork"] or data["remove_artwork"]:
            changes |= {"artwork": data["artwork"] or b"", "artwork_was_uploaded": True}
        return changes
