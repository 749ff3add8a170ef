"""Fetches files and feeds, by requests that reach no private address, pass on no password, and end.

Proxy settings are ignored, since a proxy would hide the address that is judged.
"""

import io
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from hashlib import sha256
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, responses
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from aedweb.feeds import addresses
from aedweb.feeds.addresses import FeedError, host_of, with_login_of
from aedweb.feeds.documents import Document, parse_feed
from aedweb.feeds.models import Entry

# A server is given up once it has fallen this far behind the slowest rate.
PATIENCE_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = 4000
# For each of a host's addresses.
CONNECT_SECONDS = 5
MOST_REDIRECTS = 15
DOCUMENT_SECONDS = 120
LARGEST_FEED = 50 * 2**20
LONGEST_RETRY_SECONDS = 86_400
MOST_PAGES = 100
MOST_ITEMS = 20_000
# What a server said of a version, and the header that asks whether that still holds.
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_PERMANENT = {HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT}
_PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}
_NETWORK_ERRORS = (OSError, ValueError, HTTPException, urllib3.exceptions.HTTPError)


class Unreachable(FeedError):
    """A failure that may pass. The server may have said how long to wait: `retry_after`."""

    def __init__(self, message: str, retry_after: timedelta | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(FeedError):
    """The server will not give what is at this address, which may have expired."""


@dataclass(frozen=True)
class Answer:
    """`address` gave the response. `home` is as far as permanent redirects alone led."""

    response: requests.Response
    address: str
    home: str

    def blocks(self, most_bytes: int) -> Iterator[bytes]:
        size = 0
        while block := self.read(2**18):
            if (size := size + len(block)) > most_bytes:
                raise too_large(most_bytes)
            yield block

    def read(self, size: int) -> bytes:
        """Whatever has arrived, up to `size` bytes; none at the end."""
        try:
            return self.response.raw.read1(size, decode_content=True)
        except urllib3.exceptions.ReadTimeoutError:
            raise Unreachable(f"{host_of(self.address)} sends too slowly.") from None
        except _NETWORK_ERRORS:
            raise Unreachable(f"The connection to {host_of(self.address)} broke off.") from None


def too_large(most_bytes: int) -> FeedError:
    return FeedError(f"The file is larger than the limit of {most_bytes // 2**20:,} MB.")


@contextmanager
def fetch(
    address: str, headers: dict[str, str] | None = None, seconds: float = DOCUMENT_SECONDS
) -> Iterator[Answer]:
    """Follows redirects. Anything but a success, 304 or 416 raises `FeedError`."""
    deadline, first, home = time.monotonic() + seconds, address, address
    cookies = RequestsCookieJar()
    for _ in range(MOST_REDIRECTS + 1):
        with _send(address, headers or {}, cookies, deadline) as response:
            if not response.is_redirect:
                _check_status(response, host_of(address))
                yield Answer(response, address, home)
                return
        # Servers write UTF-8 there, which the HTTP library has read as Latin-1.
        location = response.headers["Location"].encode("latin-1").decode(errors="replace")
        if not (target := addresses.resolved(location, address)):
            raise FeedError(f"{host_of(address)} redirects to what is not HTTP or HTTPS.")
        moved = home == address and response.status_code in _PERMANENT
        address = with_login_of(first, target)
        home = address if moved else home
    raise FeedError(f"{host_of(first)} redirects more than {MOST_REDIRECTS} times.")


def read_file(feed: str, address: str, most_bytes: int) -> bytes:
    """A small file that the feed at this address names."""
    with fetch(with_login_of(feed, address)) as answer:
        return b"".join(answer.blocks(most_bytes))


@contextmanager
def _send(
    address: str, headers: dict[str, str], cookies: RequestsCookieJar, deadline: float
) -> Iterator[requests.Response]:
    host, parts = host_of(address), addresses.checked(address)
    private = addresses.may_be_private(address)
    name, password = (unquote_to_bytes(part or "") for part in (parts.username, parts.password))
    login = HTTPBasicAuth(name, password) if name or password else None
    usual = {"User-Agent": f"aedweb/{version('aedweb')}", "Accept-Encoding": "gzip"}
    draft = requests.Request("GET", addresses.without_login(address), usual | headers, auth=login)
    with ExitStack() as stack:
        # The libraries' own messages hold the whole address, so none is passed on.
        try:
            request = draft.prepare()
            request.prepare_cookies(cookies)
            response = stack.enter_context(_exchange(request, deadline, may_be_private=private))
        except FeedError:
            raise
        except ssl.SSLCertVerificationError:
            advice = "To trust a private authority, name its file in REQUESTS_CA_BUNDLE."
            raise Unreachable(f"{host} has no valid certificate. {advice}") from None
        except TimeoutError:
            raise Unreachable(f"{host} answers too slowly.") from None
        except _NETWORK_ERRORS:
            raise Unreachable(f"{host} cannot be reached.") from None
        extract_cookies_to_jar(cookies, request, response.raw)
        yield response


@contextmanager
def _exchange(
    request: requests.PreparedRequest, deadline: float, *, may_be_private: bool
) -> Iterator[requests.Response]:
    """Raises `TimeoutError` for a slow server, and past the `deadline` of the monotonic clock."""
    parts = urlsplit(request.url or "")
    with _connect(parts, may_be_private) as connected:
        sender = HTTPConnection(parts.netloc)
        sender.sock = connected
        sender.request("GET", request.path_url, headers={"Host": parts.netloc, **request.headers})
        with HTTPResponse(cast(socket.socket, _Paced(connected, deadline))) as reply:
            reply.begin()
            headers = urllib3.HTTPHeaderDict(reply.getheaders())
            body = urllib3.HTTPResponse(
                reply, headers, reply.status, preload_content=False, original_response=reply
            )
            yield HTTPAdapter().build_response(request, body)


def _connect(parts: SplitResult, may_be_private: bool) -> socket.socket:
    """To the very addresses that were judged, so that DNS cannot answer twice."""
    host, port = parts.hostname or "", addresses.port_of(parts)
    tls = _tls(os.environ.get("REQUESTS_CA_BUNDLE", "")) if parts.scheme == "https" else None
    found = [str(x[4][0]) for x in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    failure: Exception = FeedError(
        f"{host} is a private address. To allow it, list it in AEDWEB_FEED_PRIVATE_HOSTS."
    )
    give_up = time.monotonic() + 2 * PATIENCE_SECONDS
    for ip in found:
        if (may_be_private or addresses.is_public(ip)) and time.monotonic() < give_up:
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


def _check_status(response: requests.Response, host: str) -> None:
    status = response.status_code
    if status in {200, 203, 206, 304, 416}:
        return
    message = f"{host} answers {status} {responses.get(status, 'Error')}."
    if status >= 500 or status in _PASSING:
        try:
            pause = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        except (urllib3.exceptions.InvalidHeader, OverflowError, ValueError):
            pause = 0
        raise Unreachable(message, timedelta(seconds=min(pause, LONGEST_RETRY_SECONDS)) or None)
    if status in {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}:
        message += " A private feed's address looks like https://NAME:PASSWORD@HOST/PATH."
    raise Refused(message)


@dataclass(frozen=True)
class FetchedFeed:
    """`document` is None where nothing has changed. `trouble` says why pages are missing."""

    address: str
    conditions: dict[str, str]
    document: Document | None
    trouble: str = ""


def read_feed(
    address: str, conditions: dict[str, str], is_known: Callable[[Entry], bool]
) -> FetchedFeed:
    """Further pages are read until one ends with an episode that `is_known`."""
    fetched = _after_move(_read_page(address, conditions))
    if (document := fetched.document) is None:
        return fetched
    items, page, seen = list(document.items), document, {_place(fetched.address, query=True)}
    while page.next_page and not (page.items and is_known(page.items[-1])):
        place = _place(page.next_page, query=True)
        if place in seen or len(seen) >= MOST_PAGES or len(items) >= MOST_ITEMS:
            break
        seen.add(place)
        try:
            older = _read_page(with_login_of(fetched.address, page.next_page), {}).document
        except FeedError as error:
            if isinstance(error, Unreachable) or not page.is_guessed:
                trouble = f"An older page is missing: {error}"
                fetched = replace(fetched, conditions={}, trouble=trouble)
            break
        # A server that knows no pages gives the same one again.
        if not older or (page.is_guessed and older.last_post == page.last_post):
            break
        page = older
        items += page.items
    return replace(fetched, document=replace(document, items=items[:MOST_ITEMS]))


def _read_page(address: str, conditions: dict[str, str]) -> FetchedFeed:
    """Many servers never answer 304, so the conditions also hold a digest of what was read."""
    questions = {ask: conditions[ask] for ask in _CONDITIONS.values() if ask in conditions}
    with fetch(address, questions) as answer:
        if answer.response.status_code == HTTPStatus.NOT_MODIFIED and questions:
            return FetchedFeed(answer.home, conditions, None)
        content, headers = b"".join(answer.blocks(LARGEST_FEED)), answer.response.headers
    asked = {ask: headers[said] for said, ask in _CONDITIONS.items() if said in headers}
    asked["sha256"] = sha256(content).hexdigest()
    if asked["sha256"] == conditions.get("sha256"):
        return FetchedFeed(answer.home, asked, None)
    document = parse_feed(content, answer.address, headers.get("Content-Type", ""))
    return FetchedFeed(answer.home, asked, document)


def _after_move(fetched: FetchedFeed) -> FetchedFeed:
    """A new address counts only if a feed is there, and it does not point back."""
    passed, latest = [_place(fetched.address)], fetched
    while latest.document and (target := latest.document.new_address):
        if _place(target) == passed[-1]:
            break
        if _place(target) in passed or len(passed) > 5:
            return fetched
        try:
            moved = _read_page(with_login_of(fetched.address, target), {})
        except FeedError:
            break
        if not (moved.document and moved.document.items):
            break
        passed += [_place(target), _place(moved.address)]
        latest = moved
    return latest


def _place(address: str, *, query: bool = False) -> tuple[object, ...]:
    """Without its query, a private feed that names its own address would lose its token."""
    parts = urlsplit(address)
    return parts.hostname, parts.port, parts.path, query and parts.query
