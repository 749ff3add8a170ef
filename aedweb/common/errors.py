"""Error answers that name the cause: a page for people, JSON for scripts."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from aedweb.common.disk import DISK_FULL, is_disk_full

UNKNOWN_HOST = "The site does not know itself by this address. Set AEDWEB_URL to it and restart."


def wants_json(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/") or (
        request.get_preferred_type(["text/html", "application/json"]) == "application/json"
    )


def from_script(request: HttpRequest) -> bool:
    """htmx asks for HTML, but shows an error as a message and not as a page."""
    return wants_json(request) or "HX-Request" in request.headers


def error_response(request: HttpRequest, status: int, message: str, **more: object) -> HttpResponse:
    if from_script(request):
        return JsonResponse({"error": message, **more}, status=status)
    context = {"heading": HTTPStatus(status).phrase.capitalize(), "message": message}
    # The navigation needs the database, which may be what failed.
    page = render_to_string("error.html", context, request if status in {403, 404} else None)
    return HttpResponse(page, status=status)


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
