"""Judging addresses that strangers wrote. Any part but the host may be a secret."""

from ipaddress import IPv4Address, ip_address, ip_network
from urllib.parse import SplitResult, quote, urljoin, urlsplit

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
