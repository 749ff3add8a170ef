"""Reads the `AEDWEB_*` variables and prepares the data directory, for the settings."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfoNotFoundError

from django.core.exceptions import ImproperlyConfigured
from tzlocal import get_localzone_name

from detection.core.environment import text


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"AEDWEB_{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def flag(name: str) -> bool:
    value = text(name, "0")
    if value not in {"0", "1"}:
        raise ImproperlyConfigured(f"AEDWEB_{name} must be 0 or 1, not {value!r}.")
    return value == "1"


def url(name: str, *schemes: str) -> str:
    value = text(name)
    if value and not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        # The value is left out, as it may hold a password.
        raise ImproperlyConfigured(f"AEDWEB_{name} must start with {schemes[0]}://")
    return value


def time_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except ZoneInfoNotFoundError:
        # The machine's files disagree, which is no reason not to start.
        return "UTC"


def make_private(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"aedweb cannot keep its data in {path}: {error}") from error
    return path


def secret_key(path: Path) -> str:
    """The key in the file, made on first use. Of processes that start together, one wins."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
