"""Finds a model's files in a folder, in the cache, or on the Hugging Face hub."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detection.core.errors import ModelError
from detection.core.runtime import Progress, Runtime

# Smaller files arrive at once; reporting them would make a progress bar jump back.
REPORTED_BYTES = 10 * 2**20


def fetch(source: str, filenames: Sequence[str], runtime: Runtime) -> Path:
    """The folder that holds `filenames`. Files already downloaded need no network."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        if missing := [name for name in filenames if not (folder / name).is_file()]:
            raise ModelError(f"The model folder {folder} has no {', '.join(missing)}.")
        return folder
    if folder.is_absolute() or source.startswith("."):
        raise ModelError(f"The model folder {folder} does not exist.")
    folder = runtime.cache / "hub" / source.replace("/", "--")
    for name in filenames:
        if not (folder / name).is_file():
            _download(source, name, folder, runtime.on_download)
    return folder


def _download(source: str, filename: str, folder: Path, progress: Progress) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    stops: list[Exception] = []

    class ReportingBar(tqdm):
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.total and self.total > REPORTED_BYTES:
                try:
                    progress(min(1.0, self.n / self.total))
                except Exception as stop:
                    stops.append(stop)
                    raise

    try:
        hf_hub_download(source, filename, local_dir=folder, tqdm_class=ReportingBar)
    except Exception as error:
        if error in stops:
            raise
        # The hub client raises its own errors, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {filename} of {source} from huggingface.co ({cause}). "
            "Check the connection, or set AEDWEB_ENCODER and AEDWEB_TRANSCRIBER to folders "
            "that hold the models."
        ) from error
