"""The `AEDWEB_*` variables, where models come from, and how much of the machine they may use."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

# Called with the fraction done, from 0 to 1. It may raise to stop the work.
Progress = Callable[[float], None]
EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def no_progress(fraction: float) -> None:
    """For callers that show none."""


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"AEDWEB_{name}", "").strip() or default


def folder(name: str, default: Path) -> Path:
    return Path(text(name, str(default))).expanduser().resolve()


def data_folder() -> Path:
    return folder("DATA_DIR", user_data_path("aedweb", appauthor=False))


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Runtime:
    """`encoder`, `transcriber` and `embedder` are each a Hugging Face model name or a folder.

    Without a `transcriber`, each language gets the one that suits it.

    The defaults follow the environment, so that Python and a site share one download.
    """

    cache: Path = field(default_factory=lambda: folder("MODEL_DIR", data_folder() / "models"))
    encoder: str = field(default_factory=lambda: text("ENCODER", "openai/whisper-tiny"))
    transcriber: str = field(default_factory=lambda: text("TRANSCRIBER"))
    embedder: str = field(default_factory=lambda: text("EMBEDDER", EMBEDDER))
    threads: int = field(default_factory=usable_cores)
    on_download: Progress = field(default=no_progress, compare=False)
    may_download: bool = True
