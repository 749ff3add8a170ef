"""Reads XML and HTML as publishers write them, which is often not well-formed.

A feed goes through the HTML parser, since that keeps a stray or unclosed tag within its element,
where an XML parser gives up or loses the later items. It expands no declared entity.
"""

import html
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeAlias

from lxml import etree

from aedweb.feeds.addresses import FeedError

Element: TypeAlias = etree._Element
MOST_TAGS = 2_000_000
# Before each tag's name, so that <link> and <title> lose the meanings that they have in HTML.
_MARK = "x-"
# A part of a namespace's address, and the prefix that its tags get, whichever the feed chose.
_NAMESPACES = {
    **{"/2005/atom": "", "itunes.com/dtds": "itunes:", "/mrss": "media:"},
    **{"/modules/content": "content:", "purl.org/dc/": "dc:", "podcastindex": "podcast:"},
    "podlove.org/simple-chapters": "psc:",
}
_SUPERSETS = {"gb2312": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}
# What follows a tag's name. The parser takes quadratic time over very many attributes.
_ATTRIBUTES = r"""(?:[\s/](?:[^<>"']|"[^<"]*"|'[^<']*'){0,2000})?>"""
# Any "<", with the name that follows if it opens a whole tag.
_TAG = re.compile(rf"<(?:(/?)([A-Za-z][\w.-]*:)?([A-Za-z][\w.-]*)(?={_ATTRIBUTES}))?")
_NO_HTML_TAG = re.compile(rf"<(?!/?[A-Za-z][\w:.-]*{_ATTRIBUTES}|[!?][^<]*>|!--)")
_SURROGATES = re.compile(r"&(?:amp;)?#(55\d{3}|56\d{3}|xd[89ab]\w\w);&(?:amp;)?#(\w{5});", re.I)
_BLOCKS = ("p", "br", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6")


def read_tree(content: bytes, content_type: str) -> Element | None:
    """Names are in lower case: see `name_of` and `named`."""
    text = _SURROGATES.sub(_joined, _decoded(content, content_type)).replace("\0", "")
    text = _sections(text, "<![CDATA[", "]]>", html.escape)
    text = _sections(text, "<!--", "-->", lambda comment: "")
    if "<!ENTITY" in text.partition("<title")[0]:
        raise FeedError("This feed declares XML entities, which are refused.")
    if text.count("<") > MOST_TAGS:
        raise FeedError(f"This feed has more than {MOST_TAGS:,} tags.")
    prefixes = {"atom:": ""} | {
        f"{prefix}:": usual
        for prefix, address in re.findall(r"""xmlns:(\w+)=["']([^"'<]*)""", text)
        for part, usual in _NAMESPACES.items()
        if part in address.lower()
    }

    @cache
    def rewritten(slash: str, prefix: str, name: str) -> str:
        if not name:
            return "&lt;"
        name = prefixes.get(prefix, prefix) + name
        # An item ends where the next begins.
        before = f"</{_MARK}{name}>" if name in {"item", "entry"} and not slash else ""
        return f"{before}<{slash}{_MARK}{name}"

    text = _TAG.sub(lambda tag: rewritten(*tag.groups("")), text)
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = etree.fromstring(re.sub(r"&(?!#?\w+;)", "&amp;", text).encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise FeedError(f"This feed cannot be read beyond line {fatal[0].line}.")
    return tree


def name_of(element: Element) -> str:
    return element.tag.removeprefix(_MARK)


def named(tree: Element, *names: str) -> list[Element]:
    return list(tree.iter(*(_MARK + name for name in names)))


def text_of(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


def html_of(element: Element) -> str:
    """Whether the feed has escaped it or not."""
    if not len(element):
        return element.text or ""
    markup = etree.tostring(element, encoding="unicode", method="html", with_tail=False)
    return re.sub(f"(</?){_MARK}", r"\1", markup)


def without_tags(markup: str) -> str:
    """A line for each paragraph."""
    markup = _NO_HTML_TAG.sub("&lt;", markup)
    markup = re.sub(rf"(?i)(?=</?(?:{'|'.join(_BLOCKS)})\b)", "\n", markup)
    tree = etree.HTML(f"<body>{markup}")
    etree.strip_elements(tree, "script", "style", with_tail=False)
    text = etree.tostring(tree, encoding="unicode", method="text")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _decoded(content: bytes, content_type: str) -> str:
    """Unicode comes first, since little else passes for it, and labels are often wrong."""
    head = f"{content[:200].decode('latin-1')} {content_type}".lower()
    labels = re.findall(r"""(?:encoding|charset)=["']?([\w-]+)""", head)
    text = content.decode(errors="surrogateescape")
    for label in (json.detect_encoding(content), *labels):
        with suppress(LookupError, ValueError):
            text = content.decode(_SUPERSETS.get(label, label))
            break
    # Stray bytes, and Latin-1's control characters, were pasted from Windows.
    return re.sub(
        "[\x80-\x9f\ud800-\udfff]",
        lambda stray: bytes([ord(stray[0]) % 256]).decode("cp1252", "ignore"),
        text,
    )


def _joined(pair: re.Match[str]) -> str:
    """Some programs write an emoji as references to its two UTF-16 halves."""
    try:
        halves = (chr(int(half.lower().replace("x", "0x"), 0)) for half in pair.groups())
        return "".join(halves).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        return pair[0]


def _sections(text: str, opening: str, closing: str, change: Callable[[str], str]) -> str:
    """One that is not closed before the next opens is none, so it cannot swallow later items."""
    first, *rest = text.split(opening)
    parts = (part.partition(closing) for part in rest)
    return first + "".join(change(inner) + after if end else inner for inner, end, after in parts)
