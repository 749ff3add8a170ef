"""Lets a view raise its refusals, which are answered with their cause."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_POST

from aedweb.common.errors import error_response
from aedweb.common.forms import Conflict
from detection.core.errors import DetectionError

Form = TypeVar("Form", bound=forms.BaseForm)
View = Callable[..., HttpResponseBase]


def refusing(view: View) -> View:
    @wraps(view)
    def answer(request: HttpRequest, *arguments: Any, **keywords: Any) -> HttpResponseBase:
        try:
            return view(request, *arguments, **keywords)
        except Conflict as conflict:
            return error_response(request, 409, str(conflict), conflicts=conflict.theirs)
        except ValidationError as error:
            return error_response(request, 400, error.messages[0])
        except DetectionError as error:
            return error_response(request, 400, str(error))

    return answer


def posted(view: View) -> View:
    return require_POST(refusing(view))


def valid(form: Form) -> Form:
    if not form.is_valid():
        raise ValidationError(str(next(iter(form.errors.values()))[0]))
    return form
