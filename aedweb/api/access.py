"""One check in front of every API address, before any of the request's body is parsed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt

from aedweb.accounts.access import READ_ONLY_MESSAGE, SAFE_METHODS, can_edit
from aedweb.api.models import owner_of
from aedweb.common.errors import error_response

NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`. `aedweb token USERNAME` makes one."

View = Callable[..., HttpResponseBase]


def guarded(view: View) -> View:
    @csrf_exempt
    @wraps(view)
    def guarded_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        user = _caller(request)
        if user is None:
            return _unauthorised(request)
        if request.method not in SAFE_METHODS and not can_edit(user):
            return error_response(request, 403, READ_ONLY_MESSAGE)
        request.user = user
        response = view(request, *args, **kwargs)
        return _method_error(request, response) if response.status_code == 405 else response

    return guarded_view


def _caller(request: HttpRequest) -> User | None:
    """A browser's login may only read, so no other site can make it change anything."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return owner_of(secret.strip())
    if request.method in SAFE_METHODS and isinstance(request.user, User):
        return request.user
    return None


def _unauthorised(request: HttpRequest) -> HttpResponseBase:
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        return redirect_to_login(request.get_full_path())
    response = error_response(request, 401, NO_TOKEN)
    response["WWW-Authenticate"] = "Bearer"
    return response


def _method_error(request: HttpRequest, plain: HttpResponseBase) -> HttpResponseBase:
    response = error_response(request, 405, f"This address takes only {plain['Allow']}.")
    response["Allow"] = plain["Allow"]
    return response
