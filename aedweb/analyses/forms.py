from collections.abc import Mapping
from typing import Any

from django import forms

from aedweb.detectors.models import Detector
from aedweb.recordings.intake import plain_text
from aedweb.recordings.models import SHOW_NAME_LENGTH, TITLE_LENGTH


class LineField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return plain_text(super().to_python(value) or "")


class DetectorForm(forms.Form):
    """Without a detector, the show's default is used."""

    detector = forms.ModelChoiceField(
        Detector.objects.available(),
        required=False,
        error_messages={"invalid_choice": "This detector no longer exists. Reload the page."},
    )


class UploadForm(DetectorForm):
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)


class SharedForm(forms.Form):
    """Each `old_` field holds what the editor saw, so that another's change is not overwritten."""

    def changes_to(self, stored: Mapping[str, str]) -> dict[str, str]:
        """What this editor changed. Raises `ValidationError` if another has changed it too."""
        data = self.cleaned_data
        changes = {field: data[field] for field in stored if data[field] != data[f"old_{field}"]}
        for field, value in changes.items():
            if stored[field] not in {value, data[f"old_{field}"]}:
                raise forms.ValidationError(
                    f"Someone else has just changed the {field} to “{stored[field]}”."
                )
        return changes


class DetailsForm(SharedForm):
    title = LineField(max_length=TITLE_LENGTH, error_messages={"required": "Give it a title."})
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    old_title = LineField(required=False)
    old_show = LineField(required=False)
