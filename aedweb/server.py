"""The web server: waitress, which spools uploads to disk and outlasts stalled players."""

import gc
import json
import socket
import sys
import tempfile
from contextlib import suppress
from typing import Any

import waitress
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import parse_cookie
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error, RequestEntityTooLarge

from aedweb.api.models import owner_of
from aedweb.common.errors import DISK_FULL, is_disk_full
from aedweb.common.throttle import HEAVY_THREADS
from aedweb.recordings.files import TOO_LARGE

THREADS = 12
# Room for the form's other fields beside the largest file.
FORM_BYTES = 2**20
STRANGER = "Log in, or send a valid token, before uploading."


def create_server(listener: socket.socket) -> Any:
    # The system's temporary folder is often small, or memory.
    tempfile.tempdir = str(settings.SCRATCH_DIR)
    # SQLite gives up the interpreter at every row, and waits this long to get it back.
    sys.setswitchinterval(0.0003)
    # An episode is tens of thousands of objects, and would set off full collections as it loads.
    gc.set_threshold(50_000)
    proxy = {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    server: Any = waitress.create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS + HEAVY_THREADS,
        # It reads on during a request, and so notices when the client leaves.
        channel_request_lookahead=1,
        connection_limit=500,
        asyncore_use_poll=True,
        recv_bytes=2**20,
        max_request_body_size=settings.MAX_UPLOAD_BYTES + FORM_BYTES,
        # A proxy that sends no X-Forwarded-Proto must not cause a loop of redirects.
        url_scheme="https" if settings.HTTPS else "http",
        ident="aedweb",
        **(proxy if settings.TRUSTED_PROXY else {}),
    )
    server.channel_class = _Channel
    return server


class _Refusal(Error):
    """An answer that Django never sees, in the form of its own."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(json.dumps({"error": message}))
        self.status = status

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        return self.status, [("Content-Type", "application/json")], self.body.encode()


class _Spool(OverflowableBuffer):
    """A request's body, which waitress stores whole before Django sees any of it.

    After a refusal the rest is read and dropped, since a browser hears no answer before that.
    """

    def __init__(self, memory_bytes: int, headers: dict[str, str]) -> None:
        super().__init__(memory_bytes)
        self.refusal: _Refusal | None = None
        self._headers = headers

    def append(self, data: bytes) -> None:
        if self.refusal:
            return
        if len(self) < self.overflow <= len(self) + len(data) and _is_stranger(self._headers):
            self.refusal = _Refusal("401 Unauthorized", STRANGER)
            return
        try:
            super().append(data)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self.refusal = _Refusal("507 Insufficient Storage", DISK_FULL)
            with suppress(OSError):
                self.close()


def _is_stranger(headers: dict[str, str]) -> bool:
    """Only keeps strangers from filling the disk; Django decides what a request may do."""
    token = headers.get("AUTHORIZATION", "").partition(" ")[2].strip()
    session_key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
    try:
        return not (owner_of(token) or SESSION_KEY in SessionStore(session_key))
    finally:
        connection.close()


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Spool(self.adj.inbuf_overflow, self.headers)

    def received(self, data: bytes) -> int:
        consumed: int = super().received(data)
        self.error: Error | None
        if isinstance(self.error, RequestEntityTooLarge):
            self.error = _Refusal("413 Content Too Large", TOO_LARGE)
        elif self.completed and self.body_rcv is not None and not self.error:
            self.error = self.body_rcv.buf.refusal
        return consumed


class _Channel(HTTPChannel):
    parser_class = _Parser
