from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from aedweb.common.errors import error_response
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError

Form = TypeVar("Form", bound=forms.Form)
View = Callable[..., HttpResponseBase]


def episode_view(view: View) -> View:
    """Passes the analysed episode in place of its `pk`, and answers bad input with its cause."""

    @wraps(view)
    def wrapped(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
        episode = Episode.of(get_object_or_404(Recording, pk=pk))
        if episode is None:
            raise Http404("This recording has not been analysed yet.")
        try:
            return view(request, episode, **arguments)
        except ValidationError as error:
            return error_response(request, 400, error.messages[0])
        except DetectionError as error:
            return error_response(request, 400, str(error))

    return wrapped


def valid(form: Form) -> Form:
    if not form.is_valid():
        field, errors = next(iter(form.errors.items()))
        raise ValidationError(f"{form[field].label}: {errors[0]}")
    return form


def user_of(request: HttpRequest) -> User:
    """The middleware lets nobody in without an account."""
    return cast(User, request.user)
