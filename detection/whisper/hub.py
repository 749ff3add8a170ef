"""Finds a model's files in a folder or on the Hugging Face hub, and caches graphs made of them."""

import hashlib
import io
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from onnxruntime import InferenceSession, SessionOptions
from safetensors import SafetensorError, safe_open

from detection.core.errors import ModelError
from detection.core.runtime import Progress, Runtime

# Smaller files arrive at once; reporting them would make a progress bar jump back.
REPORTED_BYTES = 10 * 2**20
_REVISION = 1
_SIZES, _LOCK = "sizes.json", "download.lock"


def fetch(
    source: str, filenames: Sequence[str], runtime: Runtime, revision: str | None = None
) -> Path:
    """The folder that holds `filenames`. Files already downloaded whole need no network."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        if missing := [name for name in filenames if not (folder / name).is_file()]:
            raise ModelError(f"The model folder {folder} has no {', '.join(missing)}.")
        return folder
    if folder.is_absolute() or source.startswith("."):
        raise ModelError(f"The model folder {folder} does not exist.")
    folder = runtime.cache / "hub" / source.replace("/", "--")
    _remove_partial_downloads(folder.parent)
    if not all(_is_whole(folder / name) for name in filenames):
        if not runtime.may_download:
            raise ModelError(f"{source} has not been downloaded yet.")
        with FileLock(folder / _LOCK):  # A lock makes its own folder.
            for name in filenames:
                if not _is_whole(folder / name):
                    # The hub client would trust a damaged file.
                    (folder / name).unlink(missing_ok=True)
                    _download(source, name, revision, folder, runtime.on_download)
    return folder


def _is_whole(path: Path) -> bool:
    """As far as the file's format can tell."""
    try:
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
        return path.stat().st_size > 0
    except (FileNotFoundError, SafetensorError, ValueError):
        return False


def _remove_partial_downloads(hub: Path) -> None:
    """The hub client never resumes what a killed process left. A live download holds the lock."""
    for partial in list(hub.glob("*/.cache/huggingface/download/*.incomplete")):
        with suppress(Timeout, OSError), FileLock(partial.parents[3] / _LOCK, blocking=False):
            partial.unlink()


def _download(
    source: str, filename: str, revision: str | None, folder: Path, progress: Progress
) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    stops: list[Exception] = []

    class Bar(tqdm):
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
        hf_hub_download(source, filename, revision=revision, local_dir=folder, tqdm_class=Bar)
    except Exception as error:
        if error in stops:
            raise
        # The hub client raises its own errors, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {filename} of {source} from huggingface.co ({cause}). "
            "Check the connection, or set AEDWEB_ENCODER, AEDWEB_TRANSCRIBER and AEDWEB_EMBEDDER "
            "to folders that hold the models."
        ) from error


def session(path: Path, gpus: Sequence[str] = (), *, threads: int = 1, shared: bool = False) -> Any:
    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # A pattern would double the head's buffers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Left as they lie in their file, the weights are in memory once for all processes.
    options.add_session_config_entry("session.disable_prepacking", str(int(shared)))
    return InferenceSession(path, options, [*gpus, "CPUExecutionProvider"])


def cached_session(path: Path, build: Callable[[], bytes], gpus: Sequence[str] = ()) -> Any:
    """A graph that is missing or damaged is built again, by one process at a time."""
    # ONNX Runtime's errors have no common base. One that lasts is raised by the last attempt.
    with suppress(Exception):
        return session(path, gpus)
    with FileLock(path.with_suffix(".lock")):
        with suppress(Exception):
            return session(path, gpus)
        path.write_bytes(build())
        return session(path, gpus)


def built(checkpoint: Path, cache: Path, build: Callable[[Path, Path], None] | None) -> Path:
    """The cache's folder that `build` fills from a checkpoint, at first and if it is damaged."""
    weights = (checkpoint / "model.safetensors").resolve()
    stat = weights.stat()
    identity = repr((_REVISION, str(weights), stat.st_size, stat.st_mtime_ns))
    folder = cache / f"transcriber-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    if _is_complete(folder):
        return folder
    if not build:
        raise ModelError("The model has not been converted yet.")
    with FileLock(folder.with_suffix(".lock")):
        if not _is_complete(folder):
            draft = folder.with_suffix(".partial")
            draft.mkdir(exist_ok=True)
            try:
                build(checkpoint, draft)
                sizes = {file.name: file.stat().st_size for file in draft.iterdir()}
                (draft / _SIZES).write_text(json.dumps(sizes))
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            except (KeyError, TypeError, ValueError, SafetensorError) as error:
                raise ModelError(f"{checkpoint} holds no usable model: {error}") from error
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def _is_complete(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / _SIZES).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False
