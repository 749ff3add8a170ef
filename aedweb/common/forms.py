"""What the site's forms and views share. static/js/forms.js is the browser's half."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from typing import Any, TypeVar

from django import forms
from django.core.paginator import Page, Paginator
from django.core.validators import MaxLengthValidator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, QueryDict
from django.shortcuts import redirect

from aedweb.common.errors import Refusal, wants_json

TITLE_LENGTH = 255
LONGEST_DESCRIPTION = 20_000
FIRST_RECORDING = date(1877, 1, 1)

Form = TypeVar("Form", bound=forms.BaseForm)
View = Callable[..., HttpResponseBase]


def valid(form: Form, *, naming: bool = False) -> Form:
    """Refuses with the first error, `naming` its field where that is not in sight."""
    for field, errors in form.errors.items():
        raise Refusal(f"{form[field].label}: {errors[0]}" if naming else str(errors[0]))
    return form


def plain_lines(text: str) -> str:
    """What any database stores, and any browser sends back: no controls or undecodable bytes."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", re.sub("\r\n?", "\n", text))
    return unicodedata.normalize("NFC", text).strip()


def plain_text(text: str) -> str:
    return plain_lines(re.sub("[\t\r\n]", " ", text))[:TITLE_LENGTH]


class LineField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return plain_text(super().to_python(value) or "")


class LinesField(forms.CharField):
    default_validators = [MaxLengthValidator(LONGEST_DESCRIPTION)]

    def to_python(self, value: Any) -> str:
        return plain_lines(super().to_python(value) or "")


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
    input_formats = ["%Y-%m-%d"]

    def clean(self, value: Any) -> date | None:
        try:
            return (day := super().clean(value)) and full_year(day)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class SharedForm(forms.Form):
    """Each `stored` value has an `old_` field with what the editor saw, so none is overwritten."""

    def __init__(self, stored: Mapping[str, Any], data: QueryDict | None = None) -> None:
        self.stored = {name: plain_lines(str(value or "")) for name, value in stored.items()}
        super().__init__(data, initial=dict(stored))
        for name, text in self.stored.items():
            seen = LinesField(initial=text, required=False, widget=forms.HiddenInput)
            self.fields[f"old_{name}"] = seen

    def changes(self) -> dict[str, Any]:
        """What this editor changed. It is refused if another has changed it too."""
        data = valid(self).cleaned_data
        typed = {name: str(data[name] or "") for name in self.stored}
        changed = [name for name in typed if typed[name] != data[f"old_{name}"]]
        theirs = {
            name: self.stored[name]
            for name in changed
            if self.stored[name] not in {typed[name], data[f"old_{name}"]}
        }
        if theirs:
            done = " and ".join(map(self._described, theirs))
            message = f"Someone else has just {done}. Save again to replace that."
            raise Refusal(message, 409, conflicts=theirs)
        return {name: data[name] for name in changed}

    def _described(self, name: str) -> str:
        what, value = str(self[name].label).lower(), self.initial[name]
        shown = dict(getattr(self.fields[name], "choices", ())).get(value, value)
        return f"changed the {what} to “{shown!s:.300}”" if shown else f"cleared the {what}"


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Where a saved form leads, whether the browser or a script has sent it."""
    return JsonResponse({"location": url}) if wants_json(request) else redirect(url)


def paged(request: HttpRequest, rows: Any, size: int) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def ids_in(values: Iterable[Any]) -> list[int]:
    """Those of the values that could be a row's id."""
    return [int(value) for value in map(str, values) if re.fullmatch(r"[0-9]{1,18}", value)]
