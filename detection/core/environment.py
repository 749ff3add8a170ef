"""The `AEDWEB_*` variables, of which the library needs only those that say where models are."""

import os
from pathlib import Path

from platformdirs import user_data_path


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"AEDWEB_{name}", "").strip() or default


def folder(name: str, default: Path) -> Path:
    return Path(text(name, str(default))).expanduser().resolve()


def data_folder() -> Path:
    return folder("DATA_DIR", user_data_path("aedweb", appauthor=False))
