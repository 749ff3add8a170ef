"""Which files of a folder, a zip or an upload may hold annotations."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath

from detection.annotations import MAX_BYTES
from detection.annotations.recordings import ANNOTATION_SUFFIXES, MEDIA_SUFFIXES
from detection.annotations.rows import OtherJson, UnknownFormat
from detection.core.archive import Zip, ZipError, open_zip
from detection.core.errors import AnnotationError

MAX_ZIP_BYTES = 100 * 2**20
MAX_ZIP_FILES = 20_000
_OTHER_SUFFIXES = re.compile(r"\.(log|md|rst|html?|pdf|docx?|rtf|py|sh|ipynb|ya?ml|toml|ini|cfg)")
_ARCHIVE_SUFFIXES = re.compile(r"\.(zip|7z|rar|tar|t?gz|bz2|xz|zst)")
_DOCUMENT = re.compile(
    r"(?<![a-z])(read.?me|licen[cs]es?|copying|notice|changelog|citation|requirements|log|stderr)"
    r"(?![a-z])"
)


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def may_hold_events(name: str) -> bool:
    path = PurePosixPath(name.lower().replace("\\", "/"))
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_media = kind.startswith(("audio/", "video/", "image/")) or path.suffix in MEDIA_SUFFIXES
    # "~$" marks the lock file of an open spreadsheet.
    is_hidden = path.name.startswith((".", "~$")) or "__macosx" in path.parts
    return not (is_media or is_hidden or _OTHER_SUFFIXES.fullmatch(path.suffix))


def is_something_else(name: str, error: BaseException | None) -> bool:
    """Whether a file that cannot be read is plainly no annotations, as opposed to damaged ones."""
    path = PurePosixPath(name.lower())
    if path.suffix in ANNOTATION_SUFFIXES:
        is_document = path.suffix == ".txt" and bool(_DOCUMENT.search(path.stem))
        # Sound JSON without events holds settings or results.
        return is_document or (path.suffix == ".json" and isinstance(error, OtherJson))
    if _ARCHIVE_SUFFIXES.fullmatch(path.suffix):
        raise AnnotationError(f"{name}: Only a zip is unpacked, and no archive inside it.")
    return isinstance(error, UnknownFormat) or bool(_DOCUMENT.search(path.stem))


def unzipped(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """A file that cannot hold events is not unpacked, and comes empty."""
    too_large = f"{name}: A zip may hold {MAX_ZIP_FILES:,} files and {MAX_ZIP_BYTES // 2**20} MB."
    if len(content) > MAX_ZIP_BYTES:
        raise AnnotationError(too_large)
    try:
        with open_zip(BytesIO(content)) as archive:
            sizes = _wanted(archive)
            if len(sizes) > MAX_ZIP_FILES or (total := sum(sizes.values())) > MAX_ZIP_BYTES:
                raise AnnotationError(too_large)
            for member in archive.sizes:
                data = b""
                if member in sizes:
                    with archive.open(member) as file:
                        data = file.read(min(sizes[member], MAX_BYTES) + 1)
                if (total := total + _stated_size(data) - len(data)) > MAX_ZIP_BYTES:
                    raise AnnotationError(too_large)
                yield f"{name}/{member}", data
    except ZipError as error:
        raise AnnotationError(f"{name}: {error}") from error


def unpacked_size(name: str, content: bytes, enough: int) -> int:
    """With the workbooks in a zip unpacked too, unless it is already more than `enough`."""
    size = _stated_size(content)
    if size > enough or not is_zip(name):
        return size
    return sum(_stated_size(data) for _, data in unzipped(name, content))


def _stated_size(content: bytes) -> int:
    """Of a zip or a workbook. Whether it is sound shows when it is read."""
    with suppress(ZipError):
        if content.startswith(b"PK"):
            with open_zip(BytesIO(content)) as archive:
                return sum(_wanted(archive).values())
    return len(content)


def _wanted(archive: Zip) -> dict[str, int]:
    return {name: size for name, size in archive.sizes.items() if may_hold_events(name)}
