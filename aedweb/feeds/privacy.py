"""Keeps a private feed's password and tokens out of the text that people read.

No feed says whether it is private, or which part of an address is the key, so parts are judged by
their looks. Text is cleaned before it is stored, which covers every page, export and search.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

HIDDEN = "[hidden]"
_KEY_NAME = re.compile(r"token|key$|secret|auth(?!or$)|pass|^sig", re.IGNORECASE)
_PARAMETER = re.compile(r"[?&;]([\w.-]{1,50})=([^\s&#;\"<>()]+)")
_LOGIN = re.compile(r"://([^\s/@:]*):?([^\s/@]*)@")
# What people write, such as "GardenHour", "radio4", "NPR" or "2024".
_WORD = re.compile(r"(?:[a-z]{1,15}|(?:[A-Z][a-z]{2,15}){1,5}|[A-Z]{1,5})?\d{0,4}|.{,3}")
# Addresses are ASCII, and some languages put no space around them.
_RUN = re.compile(r"[!-~]+")


class Secrets:
    """`keys` are hidden wherever they stand.

    `places` may be mere words, so they are hidden only within addresses.
    """

    def __init__(self, keys: Iterable[str] = (), places: Iterable[str] = ()) -> None:
        self.keys, self.places = {*map(_plain, keys)}, {*map(_plain, places)}

    @classmethod
    def of_feed(cls, title: str, *addresses: str) -> "Secrets":
        keys, places = [], []
        for address in filter(None, addresses):
            parts = urlsplit(address)
            pieces = [*_segments(parts.path), *re.split("[&=;]", parts.query)]
            public = _letters(f"{title} {parts.hostname} podcasts episodes")
            keys += [*_keys_in(address), *(x for x in pieces if _is_random(x, 6))]
            places += [x for x in pieces if len(x) >= 8 and _letters(x) not in public]
            if parts.path.strip("/") and not parts.query:
                places.append(address.rpartition("@")[2].rpartition("://")[2])
        return cls(keys, places)

    def with_file(self, address: str) -> "Secrets":
        """An episode's file may have a token of its own, though its name is often a title."""
        place = address.partition("?")[0].rpartition("://")[2]
        keys = [x for x in _segments(place)[1:] if _is_random(x, 16)]
        places = [place] if "/" in place else []
        return Secrets([*self.keys, *keys, *_keys_in(address)], [*self.places, *places])

    def text(self, text: str) -> str:
        keys = self.keys | {*map(_plain, _keys_in(text))}
        plain = _plain(text)
        if not (found := [x for x in keys | self.places if x in plain]):
            return text

        def hide(run: re.Match[str]) -> str:
            word = _plain(run[0])
            is_address = "/" in word or "=" in word
            return HIDDEN if any(x in word and (is_address or x in keys) for x in found) else run[0]

        text = _RUN.sub(hide, text)
        # A password may hold spaces, or letters of any script.
        for key in keys.intersection(found):
            if not _RUN.fullmatch(key):
                text = re.sub(re.escape(key), HIDDEN, text, flags=re.IGNORECASE)
        return text

    def link(self, link: str) -> str:
        """Without the parameters that hold a secret. Empty if the rest holds one."""
        if self.text(link) == link:
            return link
        page, _, query = link.partition("#")[0].partition("?")
        kept = "&".join(x for x in query.split("&") if self.text(f"?{x}") == f"?{x}")
        return f"{page}?{kept}".removesuffix("?") if self.text(page) == page else ""


def _keys_in(text: str) -> Iterator[str]:
    """The logins and tokens of any addresses in it. Few, so that a flood of them costs little."""
    for name, password in _LOGIN.findall(text)[:20]:
        if len(password or name) >= 4:
            yield password or name
        if _is_random(name, 6):
            yield name
    for name, value in _PARAMETER.findall(text)[:100]:
        value = value.rstrip(".,")
        if _is_random(value, 16) or (len(value) >= 6 and _KEY_NAME.search(name)):
            yield value


def _segments(path: str) -> list[str]:
    return re.sub(r"\.\w{2,4}$", "", path).split("/")


def _is_random(piece: str, shortest: int) -> bool:
    words = re.split(r"[^A-Za-z0-9]+", unquote(piece))
    odd = (x for x in words if 2 * len(x) >= shortest and not _WORD.fullmatch(x))
    return len(piece) >= shortest and any(odd)


def _plain(text: str) -> str:
    """An address within an address is escaped twice."""
    return unquote(unquote(text)).lower()


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", _plain(text))
