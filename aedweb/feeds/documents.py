"""What an RSS or Atom document says, as plain text and addresses."""

import html
import logging
import mimetypes
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from dateutil import parser as dates

from aedweb.common.forms import LONGEST_DESCRIPTION, plain_text
from aedweb.feeds.addresses import FeedError, file_name, resolved, without_login
from aedweb.feeds.markup import Element, html_of, name_of, named, read_tree, text_of, without_tags
from aedweb.feeds.models import Entry
from detection.annotations.times import parse_time

logger = logging.getLogger(__name__)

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
_TITLES = ("title", "itunes:title", "media:title")
_DATES = ("pubdate", "published", "dc:issued", "issued", "updated", "dc:date", "dc:modified")
_NOTES = (
    *("content:encoded", "content", "description", "summary"),
    *("itunes:summary", "media:description", "dc:description"),
)


@dataclass(frozen=True)
class Document:
    """`last_post` tells pages apart. A next page that `is_guessed` may well not exist."""

    title: str
    language: str
    artwork: str
    new_address: str
    next_page: str
    items: list[Entry]
    last_post: str = ""
    is_guessed: bool = False


class _Fields(defaultdict[str, list[Element]]):
    """Elements by their names."""

    def __init__(self, elements: Iterable[Element]) -> None:
        super().__init__(list)
        for element in elements:
            self[name_of(element)].append(element)

    def text(self, *names: str) -> str:
        return next((text for name in names for x in self[name] if (text := text_of(x))), "")

    def links(self, relation: str) -> list[Element]:
        return [x for x in self["link"] if x.get("href") and x.get("rel", "alternate") == relation]


def parse_feed(content: bytes, address: str, content_type: str = "") -> Document:
    """Raises nothing but `FeedError`, and leaves out an item that cannot be read."""
    try:
        return _document(read_tree(content, content_type), address)
    except FeedError:
        raise
    except Exception as error:
        # Its message may quote the feed, and so a secret.
        raise FeedError(f"This feed cannot be read ({type(error).__name__}).") from None


def _document(tree: Element | None, address: str) -> Document:
    if tree is None or not (channels := named(tree, "channel", "feed")):
        raise FeedError("This is no RSS or Atom feed. Use the feed's address, not the show's page.")
    feed, posts, items = _Fields(channels[0]), named(tree, "item", "entry"), []
    language = _code(feed.text("language", "dc:language") or channels[0].get("xml:lang", ""))
    for number, post in enumerate(posts, 1):
        try:
            # Deeper fields count after its own: they are grouped, or follow an unclosed tag.
            deeper = (x for child in post if len(child) for x in child.iterdescendants())
            items.append(_item(_Fields([*post, *deeper]), address, language))
        except Exception as error:
            logger.warning("Item %d of a feed cannot be read (%s).", number, type(error).__name__)
    last = _Fields(posts[-1] if posts else ())
    last_post = last.text("guid", "id") + last.text("title")
    linked = next((resolved(x.get("href"), address) for x in feed.links("next")), "")
    # WordPress numbers its posts thus, even where it is told not to give its name.
    wordpress = "wordpress" in feed.text("generator").lower() or re.search(r"[?&]p=\d", last_post)
    return Document(
        title=_title(feed),
        language=language,
        artwork=resolved(_cover(feed), address),
        new_address=resolved(feed.text("itunes:new-feed-url"), address),
        next_page=(linked or (_next_wordpress_page(address) if wordpress else "")) if posts else "",
        items=[item for item in items if item],
        last_post=last_post,
        is_guessed=not linked,
    )


def _code(language: str) -> str:
    return re.split("[-_]", language)[0].strip().lower()


def _next_wordpress_page(address: str) -> str:
    parts = urlsplit(without_login(address))
    page = re.search(r"(?:^|&)paged=(\d{1,9})", parts.query)
    query = [x for x in parts.query.split("&") if x and not x.startswith("paged=")]
    query.append(f"paged={int(page[1]) + 1 if page else 2}")
    return parts._replace(query="&".join(query)).geturl()


def _cover(feed: _Fields) -> str:
    """RSS's own <image> is a small logo, so the podcast's cover comes first."""
    for image in feed["itunes:image"] + feed["image"] + feed["logo"]:
        if found := image.get("href") or image.get("url") or _Fields(image).text("url"):
            return found
    return feed.text("itunes:image", "logo")


def parse_moment(text: str) -> datetime | None:
    """In the writer's own zone. None unless the year, month and day are all beyond doubt."""
    text = _WEEKDAY.sub("", text.strip()[:100]).strip()
    zone = ""
    if parts := _ZONE.fullmatch(text):
        # The C library writes the year after the zone.
        year = None if re.search(r"\d{4}", parts[1]) else _YEAR.search(parts[2])
        text, zone = f"{parts[1]} {year[0] if year else ''}".strip(), parts[2]
    try:
        written = _as_written(text)
        moment = written.replace(tzinfo=_zone(zone))
        # Programs write the start of 1970 where they have no date.
        real = written != datetime(1970, 1, 1) and moment.timestamp() and 1850 < moment.year < 2200
    except (ValueError, ArithmeticError):
        return None
    return moment if real else None


def _as_written(text: str) -> datetime:
    # Nearly every date has this form, which is twenty times as quick to read.
    with suppress(ValueError):
        return datetime.strptime(text, "%d %b %Y %H:%M:%S")
    # Whatever is missing or ambiguous comes out differently in the two readings.
    first, second = (
        dates.parse(text, default=default, dayfirst=day_first, ignoretz=True)
        for default, day_first in (
            (datetime(2001, 1, 1), False),
            (datetime(2002, 3, 3), not re.match(r"\d{4}", text)),
        )
    )
    if first != second:
        raise ValueError(text)
    # A year of two digits is not in the future.
    ahead = first.year > datetime.now(UTC).year + 1 and str(first.year) not in text
    return first.replace(year=first.year - 100) if ahead else first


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


def _item(entry: _Fields, base: str, language: str) -> Entry | None:
    address, size = _enclosure(entry, base)
    if not address:
        return None
    moment = next(filter(None, map(parse_moment, filter(None, map(entry.text, _DATES)))), None)
    notes = {html_of(x)[: 5 * LONGEST_DESCRIPTION]: None for name in _NOTES for x in entry[name]}
    files = entry["podcast:chapters"]
    return Entry(
        guid=plain_text(entry.text("guid", "id")),
        title=_title(entry),
        address=address,
        size=int(size) if re.fullmatch("[0-9]{1,15}", size) else 0,
        published=moment and moment.astimezone(UTC),
        # Programs write midnight where they have no time.
        aired=f"{moment:%Y-%m-%dT%H:%M:%S}".removesuffix("T00:00:00") if moment else "",
        link=_link(entry, base, address),
        # Any of the fields may hold the full notes, and the others a teaser.
        description=max(map(without_tags, notes), key=len, default="")[:LONGEST_DESCRIPTION],
        transcript=_transcript(entry, base, language),
        chapters=[[x.get("start", ""), x.get("title", "")] for x in entry["psc:chapter"]],
        chapters_url=resolved(files[0].get("url", ""), base) if files else "",
        duration=parse_time(entry.text("itunes:duration")),
    )


def _transcript(entry: _Fields, base: str, language: str) -> str:
    """The address of the richest that has times. One in another language may be a translation."""
    offered = [
        (_code(file.get("language", language)) != language, rank, address)
        for file in entry["podcast:transcript"]
        if (address := resolved(file.get("url", ""), base))
        for rank, kind in enumerate(("json", "vtt", "srt|subrip"))
        if re.search(rf"({kind})\b", f"{file.get('type')} {file_name(address)[-5:]}".lower())
    ]
    return min(offered)[-1] if offered else ""


def _enclosure(entry: _Fields, base: str) -> tuple[str, str]:
    """The address and stated size of its audio, or else of what may have sound."""
    enclosures, others = entry["enclosure"] + entry.links("enclosure"), []
    for file in enclosures + entry["media:content"]:
        if not (address := resolved(file.get("url") or file.get("href", ""), base)):
            continue
        found = address, (file.get("length") or file.get("filesize", "")).strip()
        by_name = mimetypes.guess_type(file_name(address))[0]
        kinds = f"{file.get('type')} {file.get('medium')} {by_name}".lower()
        if "audio" in kinds:
            return found
        # Blogs list each post's pictures as media, often without a type.
        if "video" in kinds or (file in enclosures and not re.search("image|pdf", kinds)):
            others.append(found)
    return others[0] if others else ("", "")


def _title(fields: _Fields) -> str:
    """Many are escaped twice. Without its semicolon, as in "R&copy", nothing is."""
    text = re.sub(r"&#?\w{1,32};", lambda found: html.unescape(found[0]), fields.text(*_TITLES))
    return plain_text(" ".join(text.split()))


def _link(entry: _Fields, feed: str, file: str) -> str:
    """Nothing that shows a secret: no relative address, not the file's, and no feed's token."""
    pages = [entry.text("link"), *(x.get("href") for x in entry.links("alternate"))]
    pages += [text_of(x) for x in entry["guid"] if x.get("ispermalink", "true") == "true"]
    link = resolved(next(filter(None, pages), ""), "")
    if not link or link == file:
        return ""
    parts, secrets = urlsplit(without_login(link)), urlsplit(feed).query.split("&")
    return parts._replace(
        query="&".join(x for x in parts.query.split("&") if x not in secrets)
    ).geturl()
