"""Fetches files and feeds, by requests that reach no private address, pass on no password, and end.

Proxy settings are ignored, since a proxy would hide the address that is judged.
"""

import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from http import HTTPStatus
from http.client import responses
from importlib.metadata import version
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests_hardened.ip_filter import InvalidIPAddress
from requests_hardened.ip_filter_adapter import IPFilterAdapter

from aedweb.feeds.addresses import (
    FeedError,
    checked,
    host_of,
    may_be_private,
    resolved,
    with_login_of,
    without_login,
)
from aedweb.feeds.documents import Document, Item, parse_feed

MOST_REDIRECTS = 15
SILENT_SECONDS = 30
DOCUMENT_SECONDS = 120
LARGEST_FEED = 50 * 2**20
MOST_PAGES = 100
MOST_ITEMS = 20_000
# What a server said of a version, and the header that asks whether that still holds.
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_PERMANENT = {HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT}
_PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}
_NETWORK_ERRORS = (OSError, ValueError, urllib3.exceptions.HTTPError)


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
    deadline: float

    def blocks(self, most_bytes: int) -> Iterator[bytes]:
        host, size = host_of(self.address), 0
        while block := self.read(2**18):
            if (size := size + len(block)) > most_bytes:
                raise too_large(most_bytes)
            if time.monotonic() > self.deadline:
                raise Unreachable(f"{host} sends too slowly.")
            yield block

    def read(self, size: int) -> bytes:
        """Whatever has arrived, up to `size` bytes; none at the end."""
        try:
            return self.response.raw.read1(size, decode_content=True)
        except _NETWORK_ERRORS:
            raise Unreachable(f"The connection to {host_of(self.address)} broke off.") from None


def too_large(most_bytes: int) -> FeedError:
    return FeedError(f"The file is larger than the limit of {most_bytes // 2**20:,} MB.")


@contextmanager
def fetch(
    address: str, headers: Mapping[str, str] | None = None, seconds: float = DOCUMENT_SECONDS
) -> Iterator[Answer]:
    """Follows redirects. Anything but a success, 304 or 416 raises `FeedError`."""
    deadline, first, home = time.monotonic() + seconds, address, address
    for _ in range(MOST_REDIRECTS + 1):
        with (
            closing(_adapter_for(address)) as adapter,
            _send(adapter, address, headers or {}) as response,
        ):
            if not response.is_redirect:
                _check_status(response, host_of(address))
                yield Answer(response, address, home, deadline)
                return
        if time.monotonic() > deadline:
            raise Unreachable(f"{host_of(address)} answers too slowly.")
        # Servers write UTF-8 there, which the HTTP library has read as Latin-1.
        location = response.headers["Location"].encode("latin-1").decode(errors="replace")
        if not (target := resolved(location, address)):
            raise FeedError(
                f"{host_of(address)} redirects to an address that is not HTTP or HTTPS."
            )
        moved = home == address and response.status_code in _PERMANENT
        address = with_login_of(first, target)
        home = address if moved else home
    raise FeedError(f"{host_of(first)} redirects more than {MOST_REDIRECTS} times.")


def _adapter_for(address: str) -> HTTPAdapter:
    """The filter connects to the very address that it judged, so DNS cannot answer twice."""
    secure = checked(address).scheme == "https"
    return HTTPAdapter() if may_be_private(address) else IPFilterAdapter(secure)


def _send(adapter: HTTPAdapter, address: str, headers: Mapping[str, str]) -> requests.Response:
    """On a thread, since a socket's timeout does not end a server that sends a byte at a time."""
    host, answer = host_of(address), Future[requests.Response]()

    def send() -> None:
        try:
            request = _request(address, headers)
            answer.set_result(adapter.send(request, stream=True, timeout=SILENT_SECONDS))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    # The libraries' own messages hold the whole address, so none is passed on.
    try:
        return answer.result(2 * SILENT_SECONDS)
    except InvalidIPAddress:
        raise FeedError(
            f"{host} is a private address. To allow it, list it in AEDWEB_FEED_PRIVATE_HOSTS."
        ) from None
    except (requests.exceptions.SSLError, ssl.SSLError):
        raise Unreachable(f"{host} has no valid certificate.") from None
    except (requests.Timeout, TimeoutError):
        raise Unreachable(f"{host} does not answer in time.") from None
    except _NETWORK_ERRORS:
        raise Unreachable(f"{host} cannot be reached.") from None


def _request(address: str, headers: Mapping[str, str]) -> requests.PreparedRequest:
    parts = checked(address)
    name, password = (unquote_to_bytes(part or "") for part in (parts.username, parts.password))
    login = HTTPBasicAuth(name, password) if name or password else None
    usual = {"User-Agent": f"aedweb/{version('aedweb')}", "Accept-Encoding": "gzip"}
    return requests.Request(
        "GET", without_login(address), usual | {**headers}, auth=login
    ).prepare()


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
        raise Unreachable(message, timedelta(seconds=min(pause, 86_400)) or None)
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
    address: str, conditions: dict[str, str], is_known: Callable[[Item], bool]
) -> FetchedFeed:
    """Further pages are read until one ends with an episode that `is_known`."""
    fetched = _after_move(_read_page(address, conditions))
    if (document := fetched.document) is None:
        return fetched
    items, page, seen = list(document.items), document, {_place(fetched.address, query=True)}
    while page.next_page and page.items and not is_known(page.items[-1]):
        if (place := _place(page.next_page, query=True)) in seen:
            break
        if len(seen) >= MOST_PAGES or len(items) >= MOST_ITEMS:
            break
        seen.add(place)
        try:
            page = _read_page(with_login_of(fetched.address, page.next_page), {}).document or page
        except FeedError as error:
            fetched = replace(fetched, conditions={}, trouble=f"An older page is missing: {error}")
            break
        items += page.items
    return replace(fetched, document=replace(document, items=items[:MOST_ITEMS]))


def _read_page(address: str, conditions: dict[str, str]) -> FetchedFeed:
    with fetch(address, conditions) as answer:
        if answer.response.status_code == HTTPStatus.NOT_MODIFIED and conditions:
            return FetchedFeed(answer.home, conditions, None)
        content, headers = b"".join(answer.blocks(LARGEST_FEED)), answer.response.headers
    document = parse_feed(content, answer.address, headers.get("Content-Type", ""))
    asked = {ask: headers[said] for said, ask in _CONDITIONS.items() if said in headers}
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
