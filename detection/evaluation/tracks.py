"""Each side of a comparison as a track for each recording, and which tracks belong together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import isfinite
from numbers import Real
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, Literal, NamedTuple, cast

from detection.annotations import MAX_BYTES, outputs, parse_annotations
from detection.annotations.mapping import packed_events
from detection.annotations.outputs import is_something_else, is_zip, may_hold_events, unzipped
from detection.annotations.recordings import namesakes
from detection.annotations.rows import Packed, Row
from detection.core.coverage import ALL_TIME, Coverage
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH, Event, Span
from detection.evaluation.wording import no_output, some

MAX_EVENTS = 3_000_000
# Speech is annotated throughout or not at all, so this much without any row was not listened to.
_UNANNOTATED_SECONDS = 300
_KEYS = ("start", "end", "label", "score")
Missing = Literal["skip", "miss"]


@dataclass(eq=False)
class Track:
    """One recording's events. `stated` is its name inside the file `origin`, if it has one."""

    name: str
    events: Sequence[Event]
    stated: str = ""
    origin: str = ""
    unannotated: Sequence[Span] = ()
    # What held the events, such as a result of `analyze` with its scores.
    source: Any = None

    def __str__(self) -> str:
        return self.name

    @property
    def labels(self) -> set[str]:
        return {event.label for event in self.events}

    def coverage(self, labels: Iterable[str], duration: float) -> Coverage:
        """What this truth is complete for, unless its source says so itself."""
        spans = [event.span for event in self.events]
        if not isinstance(covered := getattr(self.source, "coverage", None), Coverage):
            listened = annotated_span(spans, duration) if SPEECH in self.labels else ALL_TIME
            covered = Coverage.of(sorted(labels), [listened]).without(self.unannotated)
        return covered.cut(max([duration, *(span.end for span in spans)]))


@dataclass
class Tracks:
    """`is_single` if they come from one file or list, and not one for each recording.

    `unread` has the error of each file that was passed over after an attempt to read it.
    """

    tracks: list[Track]
    is_single: bool
    warnings: list[str] = field(default_factory=list)
    unread: dict[Track, str] = field(default_factory=dict)

    def check_unread(self, without_output: Mapping[Any, Sequence[str]]) -> None:
        """A file that is named after one of these recordings is its damaged output, after all."""
        for files, _ in namesakes({x: [x.name] for x in self.unread}, without_output):
            raise AnnotationError(self.unread[files[0]])


def read_tracks(source: Any, unit: str | None = None, duration: float | None = None) -> Tracks:
    """`source` is a path, events, results, or a mapping from recordings' names to either.

    The audio's `duration` helps to judge whether a file's times are seconds.
    """
    if isinstance(source, str | PathLike):
        read = _read_path(Path(source), unit, duration)
        # Scoring goes through the events many times.
        return replace(read, tracks=[replace(x, events=list(x.events)) for x in read.tracks])
    if isinstance(source, Mapping):
        return Tracks([_track(str(name), x) for name, x in source.items()], is_single=False)
    if _has_events(source):
        return Tracks([_track(getattr(source, "name", ""), source)], is_single=True)
    if isinstance(source, list) and source and all(map(_has_events, source)):
        return Tracks([_track(x.name, x) for x in source], is_single=False)
    events = defaultdict(list)
    for row in _rows(source):
        name = row.get("recording") if isinstance(row, Mapping) else ""
        events[_text(name)].append(_event(row))
    tracks = [Track(name, rows, name) for name, rows in events.items()]
    return Tracks(tracks or [Track("", [])], is_single=True)


def with_truth(
    files: list[Path], truth: Any, unit: str | None, notes: list[str]
) -> Iterator[tuple[Path, Track, float]]:
    """Each file with its truth and its duration, or 0 if that is unknown. Adds to `notes`."""
    from detection.audio.decode import probe

    listed = isinstance(truth, list | tuple) and not any(map(_is_event, truth[:1]))
    shared = read_tracks(truth, unit) if len(files) > 1 and not listed else None
    names_all = shared and (len(shared.tracks) > 1 or not shared.is_single)
    sources = truth if listed else [truth] * (len(files) if names_all else 1)
    if len(sources) != len(files):
        raise ValueError(f"There are {len(files)} recordings, but truth for {len(sources)}.")
    for file, source in zip(files, sources, strict=True):
        duration = probe(file)
        side = shared or read_tracks(source, unit, duration)
        (track,) = only_recording(file.name, side).tracks
        notes += [warning for warning in side.warnings if warning not in notes]
        if duration and any(event.span.start > duration for event in track.events):
            notes.append(f"The truth of “{file.stem}” goes on after the end of its audio.")
        yield file, track, duration or 0.0


def annotated_span(spans: Sequence[Span], duration: float) -> Span:
    """The time that annotations with speech seem to cover."""
    first, last = min(span.start for span in spans), max(span.end for span in spans)
    start = first if _UNANNOTATED_SECONDS < first < duration else 0.0
    return Span(start, last if duration - last > _UNANNOTATED_SECONDS else ALL_TIME.end)


def read_files(files: Iterable[tuple[str, bytes]], unit: str | None = None) -> Tracks:
    """Named files and zips of them. Each names its recording, unless it covers several.

    The tracks' events are `Packed`.
    """
    read, others, events = Tracks([], is_single=False), [], 0
    unpacked = (unzipped(*file) if is_zip(file[0]) else [file] for file in files)
    for name, content in chain.from_iterable(unpacked):
        if not may_hold_events(name):
            others.append(PurePath(name).name)
            continue
        try:
            own = _read_file(name, content, unit, None)
        except AnnotationError as error:
            if not is_something_else(name, error.__cause__):
                raise
            read.unread[Track(PurePath(name).stem, [], origin=name)] = str(error)
            continue
        read.tracks += own.tracks
        read.warnings += own.warnings
        if (events := events + sum(len(x.events) for x in own.tracks)) > MAX_EVENTS:
            raise AnnotationError(f"The files may hold {MAX_EVENTS:,} events in all.")
    others.sort(key=lambda name: name.startswith("."))
    if names := [PurePath(x.origin).name for x in read.unread] + others:
        read.warnings.insert(0, f"Skipped, as they are no annotations: {some(names)}.")
    return read


def _read_path(path: Path, unit: str | None, duration: float | None) -> Tracks:
    if not path.is_dir() and not is_zip(path.name):
        read = _read_file(str(path), _content(path), unit, duration)
        # Alone, a file's name is likely to be "truth" or "output"; in a folder it is the key.
        return replace(read, tracks=[replace(x, name=x.stated or x.name) for x in read.tracks])
    paths = [path]
    if path.is_dir():
        paths = sorted(x for x in path.iterdir() if x.is_file() and not is_zip(x.name))
    read = read_files(((str(x), _content(x)) for x in paths if may_hold_events(x.name)), unit)
    if not read.tracks:
        raise AnnotationError(f"{path} holds no annotation files.")
    return read


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read((outputs.MAX_ZIP_BYTES if is_zip(path.name) else MAX_BYTES) + 1)
    except OSError as error:
        raise AnnotationError(f"{path}: The file cannot be opened: {error.strerror}.") from error


def _read_file(origin: str, content: bytes, unit: str | None, duration: float | None) -> Tracks:
    try:
        annotations = parse_annotations(content, unit, duration=duration)
    except AnnotationError as error:
        raise AnnotationError(f"{origin}: {error}") from error
    warnings = [f"{origin}: {warning}" for warning in annotations.warnings]
    if annotations.approximate:
        warnings.append(f"{origin}: this format gives only approximate times for sounds.")
    several = len(annotations.recordings) > 1
    events = packed_events(cast(Packed[Row], annotations.rows), by_recording=several)
    gaps: dict[str, list[Span]] = defaultdict(list)
    for row in annotations.unannotated:
        gaps[row.recording if several else ""].append(row.span)
    tracks = [
        Track(
            name=key or Path(origin).stem,
            events=events[key],
            stated=key if several else "".join(annotations.recordings),
            origin=origin,
            unannotated=gaps.get(key, ()),
        )
        for key in (dict.fromkeys([*annotations.recordings, *events]) if several else [""])
    ]
    return Tracks(tracks, is_single=True, warnings=warnings)


def _has_events(source: Any) -> bool:
    return hasattr(type(source), "events")


def _track(name: str, source: Any) -> Track:
    rows = source.events if _has_events(source) else _rows(source)
    return Track(name, list(map(_event, rows)), source=source)


def _rows(source: Any) -> Iterable[Any]:
    return source.to_dict("records") if hasattr(source, "columns") else source


def _is_event(row: Any) -> bool:
    first = row[0] if isinstance(row, list | tuple) and row else None
    return isinstance(row, Event | Mapping) or isinstance(first, Real)


def _event(row: Any) -> Event:
    if isinstance(row, Event):
        return row
    try:
        fields = row if isinstance(row, Mapping) else dict(zip(_KEYS, row, strict=False))
        span, label = Span(float(fields["start"]), float(fields["end"])), _text(fields["label"])
        score = float(fields.get("score", 1.0))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"An event needs a start, an end and a label, unlike {row!r}.") from error
    if not (label and 0 <= span.start <= span.end and isfinite(span.end)):
        raise ValueError(f"An event needs a label and 0 <= start <= end, unlike {row!r}.")
    voice = (_text(fields.get(key)) for key in ("speaker", "gender"))
    return Event(span, label, score if isfinite(score) else 1.0, *voice)


def _text(value: Any) -> str:
    """An empty cell of a DataFrame is NaN."""
    return "" if value is None or value != value else str(value)


class Pairing(NamedTuple):
    """`partners` has the detections of each track of the reference that is to be scored."""

    partners: dict[Track, Track]
    unpaired: dict[str, list[str]]
    warnings: list[str]


def pair_up(truth: Tracks, found: Tracks, missing: Missing | None = None) -> Pairing:
    """`missing` says what becomes of a recording without output; see `evaluate`."""
    partners = partners_by_name(truth.tracks, found.tracks)
    found.check_unread({x: (x.name, x.stated) for x in truth.tracks if x not in partners})
    warnings = []
    if not partners and all(x.is_single and len(x.tracks) == 1 for x in (truth, found)):
        partners = {truth.tracks[0]: found.tracks[0]}
        if truth.tracks[0].stated and found.tracks[0].stated:
            both = truth.tracks + found.tracks
            warnings.append(f"The files name different recordings: {some(both)}.")
    is_nameless = found.is_single and not found.tracks[0].stated
    if found.tracks and not partners and not (is_nameless and not found.tracks[0].events):
        raise AnnotationError(
            f"No recording has the same name on both sides. The truth has {some(truth.tracks)};"
            f" the detections have {some(found.tracks)}. Rename them, or pick one with"
            " --recording."
        )
    paired = set(partners.values())
    extra = [one.name for one in found.tracks if one not in paired and one.events]
    absent = [x for x in truth.tracks if x not in partners]
    # Only a table of all recordings shows by having no rows that nothing was detected.
    if absent and not missing and (not found.is_single or (is_nameless and partners)):
        raise AnnotationError(
            f"{no_output(absent, len(truth.tracks))} Count them as missed with"
            " --missing miss, or leave them out with --missing skip."
        )
    if absent and missing != "skip":
        partners |= {one: Track(one.name, []) for one in absent}
        warnings.append(f"No detections, so counted as missed: {some(absent)}.")
    elif absent:
        warnings.append(f"No output, so not scored: {some(absent)}.")
    if extra:
        warnings.append(f"No truth, so not scored: {some(extra)}.")
    unpaired = {"without_detections": [one.name for one in absent], "without_truth": extra}
    return Pairing(partners, unpaired, warnings)


def only_recording(name: str, side: Tracks) -> Tracks:
    wanted = Track(name, [], name)
    partners = partners_by_name([wanted], side.tracks)
    if not partners and (len(side.tracks) > 1 or not side.is_single):
        raise AnnotationError(f"There is no recording “{name}” among {some(side.tracks)}.")
    chosen = partners.get(wanted, side.tracks[0])
    return replace(side, tracks=[replace(chosen, name=name, stated="")])


def partners_by_name(these: Sequence[Track], those: Sequence[Track]) -> dict[Track, Track]:
    groups = namesakes(*({x: (x.name, x.stated) for x in side} for side in (these, those)))
    return {single(left): single(right) for left, right in groups}


def single(tracks: list[Track]) -> Track:
    if len(tracks) > 1:
        places = " and ".join(f"“{track.name}” in {track.origin}" for track in tracks[:2])
        raise AnnotationError(f"One name stands for both {places}. Remove or rename one.")
    return tracks[0]
