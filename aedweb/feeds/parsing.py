"""What an RSS or Atom document says, as plain text and addresses."""

import re
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime
from datetime import date as Day
from io import BytesIO
from typing import Any

import feedparser
from bs4 import BeautifulSoup
from dateutil import parser as dates

from aedweb.common.text import plain_text
from aedweb.feeds.addresses import FeedError, resolved, without_login

LONGEST_DESCRIPTION = 20_000
_HOURS_EAST = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
}
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,")
_BLOCKS = ("p", "br", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6")


@dataclass(frozen=True)
class Item:
    """An episode. Its `date` is the publisher's, which in UTC may be another day."""

    guid: str
    title: str
    address: str
    size: int = 0
    published: datetime | None = None
    date: Day | None = None
    link: str = ""
    description: str = ""


@dataclass(frozen=True)
class Document:
    title: str
    language: str
    artwork: str
    new_address: str
    next_page: str
    items: list[Item]


def parse_feed(content: bytes, address: str, content_type: str = "") -> Document:
    # Without the zero bytes, UTF-16 and UTF-32 read like ASCII.
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise FeedError("This feed declares XML entities, which are refused.")
    # Given plain bytes, the parser would try them as a file's name.
    parsed = feedparser.parse(
        BytesIO(content),
        response_headers={"content-type": content_type} if content_type else None,
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if not parsed.get("version"):
        raise FeedError("This is no RSS or Atom feed. Use the feed's address, not the show's page.")
    feed = parsed.feed
    following = [x.get("href", "") for x in feed.get("links", []) if x.get("rel") == "next"]
    return Document(
        title=_title(feed),
        language=re.split("[-_]", feed.get("language") or "")[0].strip().lower(),
        artwork=resolved(feed.get("image", {}).get("href", ""), address),
        new_address=resolved(feed.get("itunes_new-feed-url", ""), address),
        next_page=resolved(following[0], address) if following else "",
        items=[item for entry in parsed.entries if (item := _item(entry, address))],
    )


def parse_moment(text: str) -> datetime | None:
    """In the writer's own zone. None unless the year, month and day are all beyond doubt."""
    text = _WEEKDAY.sub("", text.strip()[:100]).strip()
    year_first = bool(re.match(r"\d{4}", text))
    try:
        # Whatever is missing or ambiguous comes out differently in the two readings.
        first, second = (
            dates.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
            for default, day_first in (
                (datetime(2001, 1, 1), False),
                (datetime(2002, 3, 3), not year_first),
            )
        )
        moment = first if first.tzinfo else first.replace(tzinfo=UTC)
        # Programs write 1970-01-01 where they have no date.
        real = moment.astimezone(UTC).date() != Day(1970, 1, 1) and 1850 < moment.year < 2200
    except (ValueError, OverflowError):
        return None
    return moment if real and first == second else None


def _offset(name: str | None, seconds: int | None) -> int:
    return _HOURS_EAST.get(name or "", 0) * 3600 if seconds is None else seconds


def _item(entry: Any, base: str) -> Item | None:
    files = [(x.get("href"), x.get("type"), x.get("length")) for x in entry.get("enclosures", [])]
    files += [
        (x.get("url"), x.get("type"), x.get("filesize")) for x in entry.get("media_content", [])
    ]
    playable = [
        (address, kind or "", str(size or ""))
        for found, kind, size in files
        if (address := resolved(found or "", base))
        and not (kind or "").startswith(("image/", "application/pdf"))
    ]
    if not playable:
        return None
    address, _, size = min(playable, key=lambda file: not file[1].startswith("audio/"))
    # Asking for a missing "updated" makes the parser warn.
    moment = parse_moment(entry.get("published") or dict(entry).get("updated") or "")
    return Item(
        guid=plain_text(entry.get("id", "")),
        title=_title(entry),
        address=address,
        size=int(size) if re.fullmatch("[0-9]{1,15}", size) else 0,
        published=moment and moment.astimezone(UTC),
        date=moment.date() if moment else None,
        link=_link(entry),
        description=_description(entry),
    )


def _title(element: Any) -> str:
    return plain_text(" ".join(element.get("title", "").split()))


def _link(entry: Any) -> str:
    """Only a whole address: a relative one would show the feed's own, which may be a secret."""
    link = resolved(entry.get("link", ""), "")
    return link and without_login(link)


def _description(entry: Any) -> str:
    markup = entry.get("summary") or next((x.value for x in entry.get("content", [])), "")
    with warnings.catch_warnings(action="ignore"):
        # It warns of text that looks like an address or a file's name.
        soup = BeautifulSoup(markup[: 5 * LONGEST_DESCRIPTION], "html.parser")
    for tag in soup.find_all(["script", "style"]):
        tag.decompose()
    for tag in soup.find_all(_BLOCKS):
        tag.append("\n")
    lines = (" ".join(re.sub("[\0\ud800-\udfff]", "", x).split()) for x in soup.text.splitlines())
    return "\n".join(filter(None, lines))[:LONGEST_DESCRIPTION]
