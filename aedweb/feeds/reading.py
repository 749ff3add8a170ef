"""Fetches a feed: conditionally, through its moves, and over its pages."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from http import HTTPStatus
from urllib.parse import urlsplit

from aedweb.feeds.addresses import FeedError, with_login_of
from aedweb.feeds.fetching import fetch
from aedweb.feeds.parsing import Document, Item, parse_feed

LARGEST_FEED = 50 * 2**20
MOST_PAGES = 100
MOST_ITEMS = 20_000
# What a server said of a version, and the header that asks whether that still holds.
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


@dataclass(frozen=True)
class Reading:
    """`document` is None where nothing has changed. `trouble` says why pages are missing."""

    address: str
    conditions: dict[str, str]
    document: Document | None
    trouble: str = ""


def read_feed(
    address: str, conditions: dict[str, str], is_known: Callable[[Item], bool]
) -> Reading:
    """Further pages are read until one ends with an episode that `is_known`."""
    reading = _after_move(_read_page(address, conditions))
    if (document := reading.document) is None:
        return reading
    items, page, seen = list(document.items), document, {_place(reading.address, query=True)}
    while page.next_page and page.items and not is_known(page.items[-1]):
        if (place := _place(page.next_page, query=True)) in seen:
            break
        if len(seen) >= MOST_PAGES or len(items) >= MOST_ITEMS:
            break
        seen.add(place)
        try:
            page = _read_page(with_login_of(reading.address, page.next_page), {}).document or page
        except FeedError as error:
            reading = replace(reading, conditions={}, trouble=f"An older page is missing: {error}")
            break
        items += page.items
    return replace(reading, document=replace(document, items=items[:MOST_ITEMS]))


def _read_page(address: str, conditions: dict[str, str]) -> Reading:
    with fetch(address, conditions) as answer:
        if answer.response.status_code == HTTPStatus.NOT_MODIFIED and conditions:
            return Reading(answer.home, conditions, None)
        content, headers = b"".join(answer.blocks(LARGEST_FEED)), answer.response.headers
    document = parse_feed(content, answer.address, headers.get("Content-Type", ""))
    asked = {ask: headers[said] for said, ask in _CONDITIONS.items() if said in headers}
    return Reading(answer.home, asked, document)


def _after_move(reading: Reading) -> Reading:
    """A new address counts only if a feed is there, and it does not point back."""
    passed, latest = [_place(reading.address)], reading
    while latest.document and (target := latest.document.new_address):
        if _place(target) == passed[-1]:
            break
        if _place(target) in passed or len(passed) > 5:
            return reading
        try:
            moved = _read_page(with_login_of(reading.address, target), {})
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
