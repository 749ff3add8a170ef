"""A form that is sent twice, as by a double click, acts once and gets the same answer twice."""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

REMEMBERED_SECONDS = 10
_FORM_TOKEN = re.compile(rb'csrfmiddlewaretoken(?:=|"\r\n\r\n)(\w+)')


@dataclass
class _Post:
    """`sessions` holds the sender's session and, after a login, the one that it was given."""

    digest: bytes
    sessions: set[str]
    answered: threading.Event = field(default_factory=threading.Event)
    answer: HttpResponse | None = None
    expires: float = float("inf")

    def repeats(self, earlier: "_Post") -> bool:
        return self.digest == earlier.digest and self.sessions <= earlier.sessions


class RepeatedPostMiddleware:
    """Django masks the CSRF token anew for each page, so the token tells which page is posting.

    A post that equals its page's latest one is a repeat. A script may mean to send the same twice,
    as with Undo, so a post without a form's token is a repeat only while the first is under way.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.latest: dict[bytes, _Post] = {}
        self.lock = threading.Lock()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not _is_small_post(request):
            return self.get_response(request)
        form_token = _FORM_TOKEN.search(request.body)
        page = form_token[1] if form_token else request.headers.get("X-CSRFToken", "").encode()
        if not page:
            return self.get_response(request)
        post = _Post(_digest(request), {request.COOKIES.get(settings.SESSION_COOKIE_NAME, "")})
        first = self._first_like(post, page)
        if first is post:
            return self._answer(request, post, REMEMBERED_SECONDS if form_token else 0)
        first.answered.wait()
        return _copy(first.answer) if first.answer else self.get_response(request)

    def _first_like(self, post: _Post, page: bytes) -> _Post:
        with self.lock:
            now = time.monotonic()
            self.latest = {key: kept for key, kept in self.latest.items() if kept.expires > now}
            if page not in self.latest or not post.repeats(self.latest[page]):
                self.latest[page] = post
            return self.latest[page]

    def _answer(self, request: HttpRequest, post: _Post, seconds: float) -> HttpResponseBase:
        try:
            response = self.get_response(request)
            # What was refused changed nothing, and may be tried again.
            if isinstance(response, HttpResponse) and response.status_code < 400:
                post.answer = _copy(response)
                if session := response.cookies.get(settings.SESSION_COOKIE_NAME):
                    post.sessions.add(session.value)
            return response
        finally:
            post.expires = time.monotonic() + (seconds if post.answer else 0)
            post.answered.set()


def _is_small_post(request: HttpRequest) -> bool:
    """Larger bodies are files, which must not be read into memory."""
    length = request.META.get("CONTENT_LENGTH") or "0"
    return (
        request.method == "POST"
        and not request.path_info.startswith("/api/")
        and str(length).isdecimal()
        and int(length) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    )


def _digest(request: HttpRequest) -> bytes:
    # A browser draws a new boundary each time that it sends a form with a file.
    boundary = (request.content_params or {}).get("boundary", "").encode()
    body = request.body.replace(boundary, b"") if boundary else request.body
    return hashlib.sha256(request.get_full_path().encode() + b"\n" + body).digest()


def _copy(response: HttpResponse) -> HttpResponse:
    twin = HttpResponse(response.content, status=response.status_code, headers=response.headers)
    twin.cookies = deepcopy(response.cookies)
    return twin
