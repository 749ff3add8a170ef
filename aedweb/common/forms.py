"""What the site's forms share. static/js/forms.js is the browser's half."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from aedweb.common.errors import wants_json

TITLE_LENGTH = 255
FIRST_RECORDING = date(1877, 1, 1)


def plain_text(text: str) -> str:
    """One line that any database stores: no control characters or undecodable bytes."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
    return unicodedata.normalize("NFC", text).strip()[:TITLE_LENGTH]


class LineField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return plain_text(super().to_python(value) or "")


def full_year(day: date) -> date:
    """A browser sends a typed "24" as the year 24. In an archive it may mean 1924 or 2024."""
    if day.year < 1000:
        raise ValueError(f"Give the year in four digits, not as {day.year}.")
    return day


def broadcast_day(day: date) -> date:
    """A programme may be ready some time before it is broadcast."""
    if full_year(day) < FIRST_RECORDING:
        raise ValueError(f"No sound was recorded in {day.year}. Check the year.")
    if day > date.today() + timedelta(days=366):
        raise ValueError(f"{day} is more than a year ahead. Check the year.")
    return day


class DayField(forms.DateField):
    """`check` raises `ValueError` for a day that nobody can have meant."""

    input_formats = ["%Y-%m-%d"]

    def __init__(self, check: Callable[[date], date] = full_year, **options: Any) -> None:
        super().__init__(required=False, **options)
        self.check = check

    def clean(self, value: Any) -> date | None:
        day = super().clean(value)
        try:
            return day and self.check(day)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class Conflict(Exception):
    """Someone else has changed the same fields, to the values in `theirs`."""

    def __init__(self, theirs: Mapping[str, Any]) -> None:
        self.theirs = {field: str(value or "") for field, value in theirs.items()}
        changes = " and ".join(
            f"changed the {field} to “{value}”" if value else f"cleared the {field}"
            for field, value in self.theirs.items()
        )
        super().__init__(f"Someone else has just {changes}. Save again to replace that.")


class SharedForm(forms.Form):
    """Each `old_` field holds what the editor saw, so that another's change is not overwritten."""

    def changes_to(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """What this editor changed. Raises `Conflict` if another has changed it too."""
        data = self.cleaned_data
        changes = {field: data[field] for field in stored if data[field] != data[f"old_{field}"]}
        theirs = {
            field: stored[field]
            for field, value in changes.items()
            if stored[field] not in {value, data[f"old_{field}"]}
        }
        if theirs:
            raise Conflict(theirs)
        return changes


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Where a saved form leads, whether the browser or a script has sent it."""
    return JsonResponse({"location": url}) if wants_json(request) else redirect(url)


def ids_in(values: Iterable[Any]) -> list[int]:
    """Those of the values that could be a row's id."""
    return [int(value) for value in map(str, values) if re.fullmatch(r"[0-9]{1,18}", value)]
