"""Users' text where only one line, or only a file name, fits."""

import re

from pathvalidate import sanitize_filename

from detection.annotations.times import format_clock
from detection.core.events import Span

# Control characters are not allowed in XML, and direction overrides disguise an extension.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MAX_NAME_BYTES = 150


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub(" ", text).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def timestamp(seconds: float) -> str:
    """`m:ss` or `h:mm:ss`, rounded down so that a link to it misses nothing."""
    return format_clock(int(seconds)).removesuffix(".000")


def clip_title(episode_title: str, span: Span) -> str:
    """For a clip that has none of its own; it can name a file."""
    return f"{episode_title} at {timestamp(span.start).replace(':', '.')}"


def safe_filename(title: str) -> str:
    """A name, without extension, that is one visible file on Windows, macOS and Linux."""
    name = sanitize_filename(one_line(title), " ", max_len=_MAX_NAME_BYTES, fs_encoding="utf-8")
    return one_line(name).strip(". -") or "untitled"
