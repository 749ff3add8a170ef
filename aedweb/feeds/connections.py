"""One request and its response, over a connection to a judged address that must keep up a pace."""

import http.client
import io
import os
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast
from urllib.parse import SplitResult, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from aedweb.feeds.addresses import FeedError, is_public, port_of

# A server is given up once it has fallen this far behind the slowest rate.
PATIENCE_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = 4000
# For each of a host's addresses.
CONNECT_SECONDS = 5


@contextmanager
def exchange(
    request: requests.PreparedRequest, deadline: float, *, may_be_private: bool
) -> Iterator[requests.Response]:
    """Raises `TimeoutError` for a slow server, and past the `deadline` of the monotonic clock."""
    parts = urlsplit(request.url or "")
    with _connect(parts, may_be_private) as connected:
        sender = http.client.HTTPConnection(parts.netloc)
        sender.sock = connected
        sender.request("GET", request.path_url, headers={"Host": parts.netloc, **request.headers})
        with http.client.HTTPResponse(cast(socket.socket, _Paced(connected, deadline))) as reply:
            reply.begin()
            body = urllib3.HTTPResponse(
                reply,
                urllib3.HTTPHeaderDict(reply.getheaders()),
                reply.status,
                preload_content=False,
                original_response=reply,
            )
            yield HTTPAdapter().build_response(request, body)


def _connect(parts: SplitResult, may_be_private: bool) -> socket.socket:
    """To the very addresses that were judged, so that DNS cannot answer twice."""
    host, port = parts.hostname or "", port_of(parts)
    tls = _tls(os.environ.get("REQUESTS_CA_BUNDLE", "")) if parts.scheme == "https" else None
    found = [str(x[4][0]) for x in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    failure: Exception = FeedError(
        f"{host} is a private address. To allow it, list it in AEDWEB_FEED_PRIVATE_HOSTS."
    )
    give_up = time.monotonic() + 2 * PATIENCE_SECONDS
    for ip in found:
        if (may_be_private or is_public(ip)) and time.monotonic() < give_up:
            try:
                connected = socket.create_connection((ip, port), CONNECT_SECONDS)
                connected.settimeout(PATIENCE_SECONDS)
                return tls.wrap_socket(connected, server_hostname=host) if tls else connected
            except OSError as error:
                # A bad certificate says more than another address's silence.
                failure = failure if isinstance(failure, ssl.SSLError) else error
    raise failure


@cache
def _tls(bundle: str) -> ssl.SSLContext:
    """The operator's authorities count beside the public ones, which other feeds still need."""
    context = urllib3.util.create_urllib3_context()
    context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
    try:
        if bundle and Path(bundle).is_dir():
            context.load_verify_locations(capath=bundle)
        elif bundle:
            context.load_verify_locations(bundle)
    except OSError:
        raise FeedError("REQUESTS_CA_BUNDLE names no readable file of certificates.") from None
    return context


class _Paced(io.RawIOBase):
    """Waiting uses up patience and bytes restore it, so silence and a trickle end alike."""

    def __init__(self, connected: socket.socket, deadline: float) -> None:
        self.socket, self.deadline, self.patience = connected, deadline, PATIENCE_SECONDS

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = time.monotonic()
        if (seconds := min(self.patience, self.deadline - start)) <= 0:
            raise TimeoutError
        self.socket.settimeout(seconds)
        size = self.socket.recv_into(buffer)
        gained = size / SLOWEST_BYTES_A_SECOND - (time.monotonic() - start)
        self.patience = min(self.patience + gained, PATIENCE_SECONDS)
        return size
