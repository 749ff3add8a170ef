"""Opens an ONNX graph that is built on first use and kept in the cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from onnxruntime import InferenceSession, SessionOptions
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from detection.core.archive import written_whole

_UNUSABLE = (
    errors.NoSuchFile,
    errors.InvalidProtobuf,
    errors.InvalidGraph,
    errors.InvalidArgument,
    errors.Fail,
)


def cached_session(
    path: Path,
    build: Callable[[], bytes],
    options: SessionOptions,
    providers: Sequence[str] = ("CPUExecutionProvider",),
) -> InferenceSession:
    """A graph that is missing or damaged is built again, by one process at a time."""
    with suppress(*_UNUSABLE):
        return InferenceSession(path, options, providers)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(*_UNUSABLE):
            return InferenceSession(path, options, providers)
        graph = build()
        with written_whole(path) as file:
            file.write(graph)
    return InferenceSession(path, options, providers)
