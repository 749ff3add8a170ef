"""Judging addresses that strangers wrote, and hiding their secrets: any part but the host."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, ip_address, ip_network
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

from django.conf import settings

from detection.core.errors import DetectionError

LONGEST_ADDRESS = 4000
_PORTS = {"http": 80, "https": 443}
# IPv6 addresses that end in an IPv4 one: compatible, mapped, translated, and NAT64's two.
_ENDING_IN_IPV4 = [
    ip_network(f"{prefix}/96")
    for prefix in ("::", "::ffff:0:0", "::ffff:0:0:0", "64:ff9b::", "64:ff9b:1::")
]
# Not on the internet, though some versions of Python call them global.
_SPECIAL = [ip_network(x) for x in ("192.0.0.0/24", "192.88.99.0/24", "fec0::/10", "3fff::/20")]
HIDDEN = "[hidden]"
_KEY_NAME = re.compile(r"token|key$|secret|auth(?!or$)|pass|^sig", re.IGNORECASE)
_PARAMETER = re.compile(r"[?&;]([\w.-]{1,50})=([^\s&#;\"<>()]+)")
_LOGIN = re.compile(r"://([^\s/@:]*):?([^\s/@]*)@")
# What people write, such as "GardenHour", "radio4", "NPR" or "2024".
_WORD = re.compile(r"(?:[a-z]{1,15}|(?:[A-Z][a-z]{2,15}){1,5}|[A-Z]{1,5})?\d{0,4}|.{,3}")
# Addresses are ASCII, and some languages put no space around them.
_RUN = re.compile(r"[!-~]+")


class FeedError(DetectionError):
    """Its message names at most a host, so that it can be shown and logged."""


def checked(address: str) -> SplitResult:
    try:
        parts = urlsplit(address)
        usable = parts.scheme in _PORTS and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable and "@" in address and address.startswith(("http://", "https://")):
        raise FeedError("In an address's name or password, write / as %2F, ? as %3F and # as %23.")
    if not usable or len(address) > LONGEST_ADDRESS or not address.isprintable():
        raise FeedError("Only an address that starts with http:// or https:// can be fetched.")
    return parts


def host_of(address: str) -> str:
    return checked(address).hostname or ""


def may_be_private(address: str) -> bool:
    """Whether the operator lists its host, alone or with this port."""
    parts = checked(address)
    host, port = parts.hostname or "", port_of(parts)
    name = f"[{host}]" if ":" in host else host
    return bool({host, name, f"{name}:{port}"} & {*settings.FEED_PRIVATE_HOSTS})


def is_public(ip: str) -> bool:
    """An IPv6 address that leads to an IPv4 one is judged by that one."""
    address = ip_address(ip)
    if not isinstance(address, IPv4Address):
        if any(address in network for network in _ENDING_IN_IPV4):
            address = IPv4Address(address.packed[-4:])
        elif address.teredo:
            return all(is_public(str(end)) for end in address.teredo)
        else:
            address = address.sixtofour or address
    special = address.is_multicast or address.is_reserved or any(address in x for x in _SPECIAL)
    return address.is_global and not special


def without_login(address: str) -> str:
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def file_name(address: str) -> str:
    """Tracking prefixes come before a file's name, and tokens after it."""
    return urlsplit(address).path.rpartition("/")[2]


def resolved(address: str, base: str) -> str:
    """An address found at `base`, in full; empty if it is none that can be fetched."""
    try:
        if not (address := address.strip()):
            return ""
        whole = urljoin(without_login(base), address)
        # File names hold wide spaces, soft hyphens and marks of direction.
        return checked("".join(x if x.isprintable() else quote(x) for x in whole)).geturl()
    except (FeedError, ValueError):
        return ""


def with_login_of(source: str, address: str) -> str:
    """The address with the source's name and password, if it is the same server's."""
    known, other = checked(source), checked(address)
    secured = (known.scheme, known.port, other.scheme, other.port) == ("http", None, "https", None)
    same_place = known.scheme == other.scheme and port_of(known) == port_of(other)
    if "@" in other.netloc or known.hostname != other.hostname or not (same_place or secured):
        return address
    login, at, _ = known.netloc.rpartition("@")
    return other._replace(netloc=f"{login}{at}{other.netloc}").geturl()


def port_of(parts: SplitResult) -> int:
    return parts.port or _PORTS[parts.scheme]


class Secrets:
    """Keeps a private feed's password and tokens out of the text that people read.

    No feed says whether it is private, or which part of an address is the key, so parts are judged
    by their looks. Text is cleaned before it is stored, which covers every page, export and search.
    `keys` are hidden everywhere. `places` may be mere words, so they are hidden only in addresses.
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
