from collections.abc import Mapping
from typing import Any

from django import forms

from aedweb.common.text import plain_text


class LineField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return plain_text(super().to_python(value) or "")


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
