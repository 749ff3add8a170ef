"""The web server: waitress, which spools uploads to disk and outlasts stalled players."""

import json
import socket
import tempfile
from contextlib import suppress
from typing import Any

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error, RequestEntityTooLarge

from aedweb.disk import DISK_FULL, is_disk_full
from aedweb.recordings.intake import TOO_LARGE

THREADS = 12
# Room for the form's other fields beside the largest file.
FORM_BYTES = 2**20


def create_server(listener: socket.socket) -> Any:
    # The system's temporary folder is often small, or memory.
    tempfile.tempdir = str(settings.SCRATCH_DIR)
    proxy = {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    server: Any = waitress.create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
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
    """On a full disk it drops the rest of the body, since a browser hears no answer before that."""

    overflowed_disk = False

    def append(self, data: bytes) -> None:
        if self.overflowed_disk:
            return
        try:
            super().append(data)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self.overflowed_disk = True
            with suppress(OSError):
                self.close()


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Spool(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        consumed: int = super().received(data)
        self.error: Error | None
        if isinstance(self.error, RequestEntityTooLarge):
            self.error = _Refusal("413 Content Too Large", TOO_LARGE)
        elif self.completed and self.body_rcv is not None and self.body_rcv.buf.overflowed_disk:
            self.error = _Refusal("507 Insufficient Storage", DISK_FULL)
        return consumed


class _Channel(HTTPChannel):
    parser_class = _Parser
