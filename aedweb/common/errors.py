"""Error answers that name the cause: a page for people, JSON for scripts."""

import errno
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import DisallowedHost, ValidationError
from django.db import OperationalError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from detection.core.errors import DetectionError

DISK_FULL = "The server's disk is full. Free some space, then try again."
# Less than this does not hold an ordinary episode while it is uploaded.
FULL_BELOW = 200 * 2**20
UNKNOWN_HOST = "The site does not know itself by this address. Set AEDWEB_URL to it and restart."


class Refusal(DetectionError):
    """A refusal with a status of its own. A script also gets `more`, beside the message."""

    def __init__(self, message: str, status: int = 400, **more: object) -> None:
        super().__init__(message)
        self.status, self.more = status, more


class RefusalMiddleware(MiddlewareMixin):
    """Lets any view, also of the API, raise its refusals, which are answered with their cause."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return error_response(request, error.status, str(error), **error.more)
        if isinstance(error, ValidationError):
            return error_response(request, 400, error.messages[0])
        if isinstance(error, DetectionError):
            return error_response(request, 400, str(error))
        return None


@contextmanager
def showing_refusal(place: HttpRequest | BaseForm) -> Iterator[None]:
    """A refusal only ends the block. It becomes the form's error, or the next page's message."""
    try:
        yield
    except DetectionError as error:
        if isinstance(place, BaseForm):
            place.add_error(None, str(error))
        else:
            messages.error(place, str(error))


class Disk(NamedTuple):
    total: int
    used: int
    free: int

    @property
    def full(self) -> bool:
        return self.free < FULL_BELOW


def disk_of(folder: Path) -> Disk:
    """A folder that cannot be reached, such as a lost network share, has no room."""
    try:
        return Disk(*shutil.disk_usage(folder))
    except OSError:
        return Disk(0, 0, 0)


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        return "disk is full" in str(error) or "No space left" in str(error)
    return getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def wants_json(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/") or (
        request.get_preferred_type(["text/html", "application/json"]) == "application/json"
    )


def from_script(request: HttpRequest) -> bool:
    """htmx asks for HTML, but shows an error as a message and not as a page."""
    return wants_json(request) or "HX-Request" in request.headers


def error_response(request: HttpRequest, status: int, message: str, **more: object) -> HttpResponse:
    headers = {"Retry-After": "10"} if status == 429 else None
    if from_script(request):
        return JsonResponse({"error": message, **more}, status=status, headers=headers)
    context = {"heading": HTTPStatus(status).phrase.capitalize(), "message": message}
    # The navigation needs the database, which may be what failed.
    page = render_to_string("error.html", context, request if status in {403, 404} else None)
    return HttpResponse(page, status=status, headers=headers)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return error_response(request, 400, UNKNOWN_HOST)
    return error_response(request, 400, "The request is malformed, incomplete or too large.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, str(exception) or "Your account may not do this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_response(request, 403, f"This form has expired; reload the page. ({reason})")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "There is nothing here. It may have been deleted.")


def server_error(request: HttpRequest) -> HttpResponse:
    if (error := sys.exception()) and is_disk_full(error):
        return error_response(request, 507, DISK_FULL)
    return error_response(request, 500, "Something went wrong. The server's log has the details.")
