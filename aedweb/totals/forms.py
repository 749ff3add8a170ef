from typing import Any

from django import forms

from aedweb.totals.figures import COLUMNS, Totals
from aedweb.recordings.models import Show
from detection.core.errors import DetectionError


class TotalsForm(forms.Form):
    """Checks the same choices for the page, the API and the command."""

    by = forms.ChoiceField(choices=[(key, key) for key in COLUMNS], required=False)
    show = forms.ModelChoiceField(
        Show.objects.all(),
        required=False,
        error_messages={"invalid_choice": "This show no longer exists."},
    )
    since = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    until = forms.DateField(required=False, input_formats=["%Y-%m-%d"])

    def totals(self) -> Totals:
        if not self.is_valid():
            field, errors = next(iter(self.errors.items()))
            raise DetectionError(f"{field}: {errors[0]}")
        chosen = Totals(**{field: value for field, value in self.cleaned_data.items() if value})
        if chosen.since and chosen.until and chosen.until < chosen.since:
            raise DetectionError("The last day must not come before the first.")
        return chosen


def totals_for(show: str, **choices: Any) -> Totals:
    """With the show by its name."""
    shows = [x for x in Show.objects.all() if x.name.casefold() == show.casefold()]
    if show and not shows:
        raise DetectionError(f"There is no show named “{show}”.")
    closest = max(shows, key=lambda x: x.name == show, default=None)
    return TotalsForm({"show": closest, **choices}).totals()
