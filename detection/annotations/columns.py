"""Which column of a table holds what, by the names in its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from detection.annotations.times import COUNTS, UNITS, Unit, rough_time, unit_in
from detection.annotations.vocabulary import fold

Line = tuple[int, list[str]]
HEADER_ROWS = 50
MAX_COLUMNS = 50


@dataclass
class Columns:
    """Indexes into a row. `units` holds the unit of each time column that states one.

    `primary` holds a speaker, `none` or a label, and then `label` is the sound behind it.
    `text` holds words. `tiers` are columns that each hold one tier, by its name. `spare` are
    columns of numbers that are accounted for and not read. `start_in_file` is given where the
    other times run on through several recordings.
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
    text: int | None = None
    tier: int | None = None
    unit: int | None = None
    view: int | None = None
    start_in_file: int | None = None
    units: dict[int, Unit] = field(default_factory=dict)
    tiers: dict[int, str] = field(default_factory=dict)
    spare: list[int] = field(default_factory=list)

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
    "speaker": """speaker speaker_name speaker_id speaker_label spk talker who participant locuteur
        sprecher""",
    "gender": "gender sex speaker_gender voice_gender sexe geschlecht",
    "recording": """recording filename file audio_filename audio_file audiofile audio_name file_id
        recording_id recording_name fname audio path filepath audio_path wav uri episode ytid
        segment_id fichier datei""",
    "score": "score confidence confidence_score probability prob conf likelihood posterior",
    "text": """transcript transcription utterance sentence body words word caption subtitle
        text""",
    "tier": "tier tier_name tier_id",
    "unit": "time_format time_unit unit units sample_rate sampling_rate sr fps frame_rate",
    "view": "view",
}
_ROLES = {
    name.replace("_", ""): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
_FILLER = {"time", "segment", "event", "timestamp", "at", "hh", "h", "mm", "ss", "mmm", "zeit"}
_NUMBERED = {"id", "index", "annotator", "channel", "count", "year", "hz", "freq", "frequency"}
_COUNTS = {"sample", "samples", "frame", "frames"}


def count_times(cells: Sequence[str]) -> int:
    return sum(rough_time(cell) is not None for cell in cells[:MAX_COLUMNS] if cell)


def cell_at(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def words_of(name: str) -> list[str]:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])).split()


def is_picture(name: str) -> bool:
    """Whether the name shows how times are written, as `min:sec` or `ss.msec` does."""
    has_form = ":" in name.rstrip(":") or "ss" in words_of(name)
    return has_form and not re.search("[1-9]", name)


def unit_of(name: str) -> Unit | None:
    """The unit in a name such as `start (ms)` or `start (samples, 48 kHz)`."""
    words = words_of(name)
    if unit := unit_in(name):
        return unit
    if _COUNTS.intersection(words):
        return COUNTS
    if is_picture(name):
        return None
    return next((Unit(UNITS[word]) for word in words if word in UNITS), None)


def _role_of(name: str) -> tuple[str, int] | None:
    # A rate in brackets says nothing about what the column is.
    words = words_of(re.sub(r"[(\[][^(\[]{0,30}(?i:hz|fps)[)\]]", "", name[:80]))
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


def names_other_thing(name: str) -> bool:
    """Whether a column of numbers is known, by its name, to hold no times."""
    role = _role_of(name)
    is_counted = bool(_NUMBERED.intersection(words_of(name)))
    return role[0] not in ("start", "end", "duration") if role else is_counted


def from_header(cells: Sequence[str]) -> Columns | None:
    """`None` unless the row names a start and an end or duration."""
    found = [
        (role, index) for index, cell in enumerate(cells[:MAX_COLUMNS]) if (role := _role_of(cell))
    ]
    indexes = {role: index for (role, _), index in sorted(found, reverse=True)}
    if "start" not in indexes and words_of(cell_at(cells, indexes.get("end")))[:1] == ["offset"]:
        # Beside a duration, speech recognisers call the start an offset.
        indexes["start"] = indexes.pop("end")
    if "start" not in indexes or not {"end", "duration"} & indexes.keys():
        return None
    timed = [indexes[role] for role in ("start", "end", "duration") if role in indexes]
    units = {index: unit for index in timed if (unit := unit_of(cells[index]))}
    if "end" in indexes and (unit := units.get(indexes["start"]) or units.get(indexes["end"])):
        units = dict.fromkeys((indexes["start"], indexes["end"]), unit) | units
    return Columns(**cast(dict[str, Any], indexes), units=units)
