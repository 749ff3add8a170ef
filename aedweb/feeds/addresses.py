"""Judging addresses that strangers wrote. Any part but the host may be a secret."""

from urllib.parse import SplitResult, urljoin, urlsplit

from django.conf import settings

from detection.core.errors import DetectionError

LONGEST_ADDRESS = 4000
_PORTS = {"http": 80, "https": 443}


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
    host, port = parts.hostname or "", _port(parts)
    name = f"[{host}]" if ":" in host else host
    return bool({host, name, f"{name}:{port}"} & {*settings.FEED_PRIVATE_HOSTS})


def without_login(address: str) -> str:
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def file_name(address: str) -> str:
    """Tracking prefixes come before a file's name, and tokens after it."""
    return urlsplit(address).path.rpartition("/")[2]


def resolved(address: str, base: str) -> str:
    """An address found at `base`, in full; empty if it is none that can be fetched."""
    try:
        return checked(urljoin(without_login(base), address.strip())).geturl() if address else ""
    except (FeedError, ValueError):
        return ""


def with_login_of(source: str, address: str) -> str:
    """The address with the source's name and password, if it is the same server's."""
    known, other = checked(source), checked(address)
    secured = (known.scheme, known.port, other.scheme, other.port) == ("http", None, "https", None)
    same_place = known.scheme == other.scheme and _port(known) == _port(other)
    if "@" in other.netloc or known.hostname != other.hostname or not (same_place or secured):
        return address
    login, at, _ = known.netloc.rpartition("@")
    return other._replace(netloc=f"{login}{at}{other.netloc}").geturl()


def _port(parts: SplitResult) -> int:
    return parts.port or _PORTS[parts.scheme]
