"""Which column of a table holds what, by the names in its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from detection.annotations.spellings import fold, usual_meaning
from detection.annotations.times import UNITS, parse_time

Line = tuple[int, list[str]]
HEADER_ROWS = 50
MAX_COLUMNS = 50


@dataclass
class Columns:
    """Indexes into a row. `units` holds the seconds that a time column's 1 stands for.

    `primary` holds a speaker, `none` or a label, and then `label` is the sound behind it.
    """

    start: int
    end: int | None = None
    duration: int | None = None
    label: int | None = None
    primary: int | None = None
    speaker: int | None = None
    gender: int | None = None
    recording: int | None = None
    score: int | None = None
    units: dict[int, float] = field(default_factory=dict)

    @property
    def timed(self) -> list[int]:
        return [index for index in (self.start, self.end, self.duration) if index is not None]

    @property
    def taken(self) -> list[int]:
        return [value for value in vars(self).values() if isinstance(value, int)]


# Within a role, an earlier name wins.
_NAMES = {
    "start": """onset start begin beginning from in tmin xmin tbeg tstart t0 started starts
        start_offset debut anfang beginn von inicio inizio desde 開始 time timestamp""",
    "end": """end stop to out tmax xmax tend t1 ended ends finish until end_offset offset fin ende
        bis fim fine hasta 終了""",
    "duration": "duration dur length len tdur duree dauer lange duracion duracao durata 長さ",
    "label": """secondary_label secondary event_label label labels class class_name class_label
        label_name event event_type event_name event_class sound_event sound category tag tags
        annotation etiquette classe klasse ereignis etiqueta ラベル""",
    "primary": "primary_label primary",
    "speaker": "speaker speaker_name speaker_id speaker_label spk talker who locuteur sprecher",
    "gender": "gender sex speaker_gender voice_gender sexe geschlecht",
    "recording": """recording filename file audio_filename audio_file audiofile audio_name file_id
        recording_id recording_name fname audio path filepath audio_path wav uri episode ytid
        segment_id fichier datei""",
    "score": "score confidence probability prob conf",
}
_ROLES = {
    name.replace("_", ""): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
# These name the label only if no other column does.
_VAGUE_LABELS = ("name", "type", "description", "text", "content", "value", "title")
_FILLER = {"time", "segment", "event", "timestamp", "at", "hh", "h", "mm", "ss", "mmm", "zeit"}
_COUNTS = {"sample", "samples", "frame", "frames"}


def count_times(cells: Sequence[str]) -> int:
    return sum(parse_time(cell) is not None for cell in cells[:MAX_COLUMNS] if cell)


def cell_at(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def _words(name: str) -> list[str]:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])).split()


def is_picture(name: str) -> bool:
    """Whether the name shows how times are written, as `min:sec` or `ss.msec` does."""
    return ":" in name.rstrip(":") or "ss" in _words(name)


def unit_of(name: str) -> float | None:
    """The unit in a name such as `start (ms)`; NaN for samples and frames, which have no length."""
    words = _words(name)
    if _COUNTS.intersection(words):
        return float("nan")
    if is_picture(name):
        return None
    return next((UNITS[word] for word in words if word in UNITS), None)


def _role_of(name: str) -> tuple[str, int] | None:
    words = _words(name)
    if role := _ROLES.get("".join(words)):
        return role
    core = [word for word in words if word not in (*_FILLER, *UNITS, *_COUNTS)]
    if len(core) > 1 and core[-1] == "in":
        core.pop()  # "start in seconds"
    if not core:
        return _ROLES["time"] if "time" in words else None
    role = _ROLES.get(re.sub(r"(time|zeit|sec|ms)$", "", "".join(core)))
    # A column of seconds wins over one of samples.
    return (role[0], len(_ROLES)) if role and _COUNTS.intersection(words) else role


def from_header(cells: Sequence[str]) -> Columns | None:
    """`None` unless the row names a start and an end or duration."""
    found = [
        (role, index) for index, cell in enumerate(cells[:MAX_COLUMNS]) if (role := _role_of(cell))
    ]
    indexes = {role: index for (role, _), index in sorted(found, reverse=True)}
    if "start" not in indexes and _words(cell_at(cells, indexes.get("end")))[:1] == ["offset"]:
        # Beside a duration, speech recognisers call the start an offset.
        indexes["start"] = indexes.pop("end")
    if "start" not in indexes or not {"end", "duration"} & indexes.keys():
        return None
    timed = [indexes[role] for role in ("start", "end", "duration") if role in indexes]
    units = {index: unit for index in timed if (unit := unit_of(cells[index]))}
    return Columns(**indexes, units=units)


def find_label(columns: Columns, header: Sequence[str], rows: Sequence[list[str]]) -> int | None:
    """For a header that names no label column: the one that looks most like labels."""
    candidates = []
    for index, name in enumerate(header[:MAX_COLUMNS]):
        values = [value for row in rows if (value := cell_at(row, index))]
        if index not in columns.taken and count_times(values) < len(values):
            known = sum(usual_meaning(value) is not None for value in values)
            candidates.append((-known, (*_VAGUE_LABELS, fold(name)).index(fold(name)), index))
    best = min(candidates, default=None)
    if best is None or (best[0] == 0 and columns.speaker is not None):
        return None
    return best[-1]
