"""What an RSS or Atom document says, as plain text and addresses."""

import html
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from datetime import date as Day
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit
from xml.parsers import expat
from zoneinfo import ZoneInfo

import feedparser
from bs4 import BeautifulSoup
from dateutil import parser as dates

from aedweb.common.forms import plain_text
from aedweb.feeds.addresses import FeedError, resolved, without_login

LONGEST_DESCRIPTION = 20_000
_HOURS_EAST = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
}
# An English weekday, or any word and comma before the month's name.
_WEEKDAY = re.compile(
    r"^([^\W\d]+\.?,(?=.*?[a-z]{3}.*\d{4})|(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?)", re.IGNORECASE
)
# What follows the time of day. Zones are written in more ways than the date parser knows.
_ZONE = re.compile(r"(.*?\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m\b)?)(.*)", re.IGNORECASE)
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?\b")
_YEAR = re.compile(r"(?<![\d+:-])(?:19|2\d)\d\d\b")
_ENTITY = re.compile(r"&#?\w+;")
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
    if b"<!ENTITY" in content.replace(b"\0", b"") and not _lacks_doctype(content):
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
        artwork=resolved(_cover(content) or feed.get("image", {}).get("href", ""), address),
        new_address=resolved(feed.get("itunes_new-feed-url", ""), address),
        next_page=resolved(following[0], address) if following else "",
        items=[item for entry in parsed.entries if (item := _item(entry, address))],
    )


def _lacks_doctype(content: bytes) -> bool:
    """Then it declares no entity, though its show notes may quote one."""

    def refuse(*declaration: object) -> None:
        raise ValueError

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    try:
        parser.Parse(content, True)
    except (ValueError, LookupError, expat.ExpatError):
        return False
    return True


def _cover(content: bytes) -> str:
    """The parser lets a later RSS <image>, which is a small logo, replace the podcast's cover."""
    head = content[:100_000].partition(b"<item")[0].decode(errors="replace")
    found = re.search(r"""<itunes:image\s[^<>]*?href=(["'])([^<>]*?)\1""", head)
    return _unescaped(found[2]) if found else ""


def parse_moment(text: str) -> datetime | None:
    """In the writer's own zone. None unless the year, month and day are all beyond doubt."""
    text = _WEEKDAY.sub("", text.strip()[:100]).strip()
    zone = ""
    if parts := _ZONE.fullmatch(text):
        # The C library writes the year after the zone.
        year = None if re.search(r"\d{4}", parts[1]) else _YEAR.search(parts[2])
        text, zone = f"{parts[1]} {year[0] if year else ''}".strip(), parts[2]
    year_first = bool(re.match(r"\d{4}", text))
    try:
        # Whatever is missing or ambiguous comes out differently in the two readings.
        first, second = (
            dates.parse(text, default=default, dayfirst=day_first, ignoretz=True)
            for default, day_first in (
                (datetime(2001, 1, 1), False),
                (datetime(2002, 3, 3), not year_first),
            )
        )
        moment = first.replace(tzinfo=_zone(zone))
        # Programs write 1970-01-01 where they have no date.
        real = moment.astimezone(UTC).date() != Day(1970, 1, 1) and 1850 < moment.year < 2200
    except (ValueError, OverflowError):
        return None
    return moment if real and first == second else None


def _zone(text: str) -> tzinfo:
    """UTC where it is unknown, which leaves the publisher's day as it was written."""
    if offset := _OFFSET.search(text):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(east if offset[1] == "+" else -east)
    words = re.findall(r"[A-Za-z/_]+", text) or [""]
    if "/" in words[0]:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(words[0])
    # "Pacific Standard Time" is PST.
    name = "".join(word[0] for word in words) if len(words) == 3 else words[0]
    return timezone(timedelta(hours=_HOURS_EAST.get(name.upper(), 0)))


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
        link=_link(entry, base, address),
        description=_description(entry),
    )


def _title(element: Any) -> str:
    return plain_text(" ".join(_unescaped(element.get("title", "")).split()))


def _unescaped(text: str) -> str:
    """Many titles are escaped twice. Without its semicolon, as in "R&copy", nothing is."""
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)


def _link(entry: Any, feed: str, file: str) -> str:
    """Nothing that shows a secret: no relative address, not the file's, and no feed's token."""
    link = resolved(entry.get("link", ""), "")
    if not link or link == file:
        return ""
    parts, secrets = urlsplit(without_login(link)), urlsplit(feed).query.split("&")
    return parts._replace(
        query="&".join(x for x in parts.query.split("&") if x not in secrets)
    ).geturl()


def _description(entry: Any) -> str:
    markup = entry.get("summary") or next((x.value for x in entry.get("content", [])), "")
    with warnings.catch_warnings(action="ignore"):
        # It warns of text that looks like an address or a file's name.
        soup = BeautifulSoup(markup[: 5 * LONGEST_DESCRIPTION], "html.parser")
    for tag in soup.find_all(["script", "style"]):
        tag.decompose()
    for tag in soup.find_all(_BLOCKS):
        tag.insert(0, "\n")
        tag.append("\n")
    lines = (" ".join(re.sub("[\0\ud800-\udfff]", "", x).split()) for x in soup.text.splitlines())
    return "\n".join(filter(None, lines))[:LONGEST_DESCRIPTION]
