"""Which detections belong to which truth, in two files or folders."""

import mimetypes
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from aedweb.reports.wording import some
from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.annotations.recordings import bare_name, is_file_name, without_upload_prefix
from detection.core.errors import AnnotationError
from detection.core.events import Event

_MEDIA = ("audio/", "video/", "image/")
_MEDIA_SUFFIXES = (".aac", ".flac", ".m4a", ".mka", ".mkv", ".ogg", ".opus", ".sph", ".ts")


@dataclass(eq=False)
class Sheet:
    """One recording's events. `stated` is its name inside the file, if it has one."""

    name: str
    stated: str
    path: Path
    events: list[Event]


@dataclass
class Pairing:
    """`pairs` holds the true and the detected events of each recording to score."""

    pairs: list[tuple[list[Event], list[Event]]]
    without_detections: list[str]
    without_truth: list[str]
    warnings: list[str]


def pair_up(truth_path: Path, found_path: Path, recording: str | None = None) -> Pairing:
    """Truth without detections counts as missed: leaving it out would flatter the detector."""
    warnings: list[str] = []
    truth, found = (_read(path, warnings) for path in (truth_path, found_path))
    if recording is not None:
        truth, found = _only(recording, truth), _only(recording, found)
    partners = _partners(truth, found)
    if not partners and len(truth) == len(found) == 1 and _are_files(truth_path, found_path):
        partners = {truth[0]: found[0]}
        if truth[0].stated and found[0].stated:
            warnings.append(f"The files name different recordings: {_names(truth + found)}.")
    is_one_file = _are_files(found_path) and not found[0].stated
    if not partners and not (is_one_file and not found[0].events):
        raise AnnotationError(
            f"No recording has the same name on both sides. The truth has {_names(truth)}; the"
            f" detections have {_names(found)}. Rename them, or pick one with --recording."
        )
    # Such a file speaks of one recording, and says nothing about the others.
    scored = list(partners) if is_one_file and partners else truth
    return _pairing(scored, found, partners, warnings)


def _pairing(
    truth: list[Sheet], found: list[Sheet], partners: dict[Sheet, Sheet], warnings: list[str]
) -> Pairing:
    pairs = [(one.events, partners[one].events if one in partners else []) for one in truth]
    paired = set(partners.values())
    missed = [one.name for one in truth if one not in partners]
    extra = [one.name for one in found if one not in paired and one.events]
    if missed:
        warnings.append(f"No detections, so counted as missed: {some(missed)}.")
    if extra:
        warnings.append(f"No truth, so not scored: {some(extra)}.")
    return Pairing(pairs, missed, extra, warnings)


def _names(sheets: list[Sheet]) -> str:
    return some([sheet.name for sheet in sheets])


def _are_files(*paths: Path) -> bool:
    return not any(path.is_dir() for path in paths)


def _read(path: Path, warnings: list[str]) -> list[Sheet]:
    if not path.is_dir():
        # Alone, a file's name is likely to be "truth" or "output"; in a folder it is the key.
        return [replace(one, name=one.stated or one.name) for one in _read_file(path, warnings)]
    sheets = []
    for file in sorted(filter(_may_hold_annotations, path.iterdir())):
        try:
            sheets += _read_file(file, warnings)
        except AnnotationError as error:
            if is_file_name(file.name):
                raise
            warnings.append(f"Skipped {error}")
    if not sheets:
        raise AnnotationError(f"{path} holds no annotation files.")
    return sheets


def _may_hold_annotations(path: Path) -> bool:
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_media = kind.startswith(_MEDIA) or path.suffix.lower() in _MEDIA_SUFFIXES
    # "~$" marks the lock file of an open spreadsheet.
    return path.is_file() and not is_media and not path.name.startswith((".", "~$"))


def _read_file(path: Path, warnings: list[str]) -> list[Sheet]:
    try:
        annotations = read_annotations(path)
    except AnnotationError as error:
        raise AnnotationError(f"{path}: {error}") from error
    warnings += [f"{path}: {warning}" for warning in annotations.warnings]
    if annotations.approximate:
        warnings.append(f"{path}: this format gives only approximate times for sounds.")
    if len(annotations.recordings) <= 1:
        stated = "".join(annotations.recordings)
        return [Sheet(path.stem, stated, path, to_events(annotations.rows))]
    rows: dict[str, list] = {name: [] for name in annotations.recordings}
    for row in annotations.rows:
        rows.setdefault(row.recording, []).append(row)
    return [Sheet(name, name, path, to_events(rows[name])) for name in rows]


def _only(recording: str, sheets: list[Sheet]) -> list[Sheet]:
    if len(sheets) == 1:
        return [replace(sheets[0], name=recording, stated="")]
    wanted = Sheet(recording, recording, Path(), [])
    if not (partners := _partners([wanted], sheets)):
        raise AnnotationError(f"There is no recording “{recording}” among {_names(sheets)}.")
    return [replace(partners[wanted], name=recording, stated="")]


# From the strictest way of naming a recording to the loosest.
_KEYS: tuple[Callable[[Sheet], str], ...] = (
    lambda sheet: sheet.name,
    lambda sheet: bare_name(sheet.name),
    lambda sheet: without_upload_prefix(bare_name(sheet.stated or sheet.name)),
)


def _partners(truth: list[Sheet], found: list[Sheet]) -> dict[Sheet, Sheet]:
    partners: dict[Sheet, Sheet] = {}
    for key in _KEYS:
        taken = set(partners.values())
        left = _grouped((one for one in truth if one not in partners), key)
        right = _grouped((one for one in found if one not in taken), key)
        partners |= {_single(left[name]): _single(right[name]) for name in left if name in right}
    return partners


def _grouped(sheets: Iterable[Sheet], key: Callable[[Sheet], str]) -> dict[str, list[Sheet]]:
    groups = defaultdict(list)
    for sheet in sheets:
        groups[key(sheet)].append(sheet)
    return groups


def _single(namesakes: list[Sheet]) -> Sheet:
    if len(namesakes) > 1:
        places = " and ".join(f"“{sheet.name}” in {sheet.path}" for sheet in namesakes[:2])
        raise AnnotationError(f"One name stands for both {places}. Remove or rename one.")
    return namesakes[0]
