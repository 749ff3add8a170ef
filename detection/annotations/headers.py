"""Which column of a table holds what: by its name in the header, or else by its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from detection.annotations import vocabulary
from detection.annotations.rows import quoted
from detection.annotations.times import COUNTS, UNITS, Unit, parse_time, rough_time, unit_in
from detection.annotations.vocabulary import fold, is_path, usual_meaning
from detection.core.errors import AnnotationError

Line = tuple[int, list[str]]
HEADER_ROWS = 50
SAMPLE_ROWS = 200
MAX_COLUMNS = 50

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

# For the columns that `_NAMES` leaves out. A vague name gives the label only if no other does.
_VAGUE = ("name", "species", "type", "description", "content", "value", "title", "what")
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks"}
_FILES = {"file", "filename", "path", "url", "video", "media"}
_BOOKKEEPING = {"annotator", "author", "user", "coder", "rater", "by", "date", "created", "updated"}
_BOOKKEEPING |= {"id", "uuid", "channel", "color", "colour", "status", "language", "lang", "split"}
_STARTS, _ENDS = {"start", "begin", "onset"}, {"end", "stop"}
_NOT_TIMES = {"freq", "frequency", "hz", "khz", "char", "index", "idx", "word", "token", "x", "y"}
_RAVEN_OFFSET = ["file", "offset", "s"]
_FLAGS = {"true", "false", "yes", "no"}
_MARKER_KINDS = {"cue", "comment", "marker", "region", "range", "chapter"}
_IN_FOLDER = re.compile(r"[^\W\d][\w.-]*(?:[/\\][\w.-]+)+")
_CODE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}.*|#[0-9a-f]{6}|[RM]\d+", re.I)

_DECORATION = re.compile(r"[-=:.…\s]*|```\w*")
# Not a spreadsheet's "#N/A", "#VALUE!" or "####", which are bad times.
_COMMENT = re.compile(r"#(?!N/A$|NV$|[A-Z/0]+[!?]$|#{3,}$)")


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
    header: Sequence[str] = ()

    @property
    def timed(self) -> list[int]:
        return [index for index in (self.start, self.end, self.duration) if index is not None]

    @property
    def taken(self) -> list[int]:
        return [value for value in vars(self).values() if isinstance(value, int)]

    def count_times(self, cells: list[str]) -> int:
        return count_times([cell_at(cells, index) for index in self.timed])

    def take_units(self, cells: list[str]) -> bool:
        """Notes the units, if this row holds nothing else where the times belong."""
        names = {index: cell_at(cells, index) for index in self.timed}
        units = {index: unit for index, name in names.items() if (unit := _unit_of(name))}
        forms = [name for index, name in names.items() if index not in units]
        if count_times(cells) or not all(_shows_form(x) and not x[0].isdigit() for x in forms):
            return False
        self.units |= units
        return True


def count_times(cells: Sequence[str]) -> int:
    return sum(rough_time(cell) is not None for cell in cells[:MAX_COLUMNS] if cell)


def cell_at(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def column(rows: Sequence[list[str]], index: int | None) -> list[str]:
    return [cell_at(cells, index) for cells in rows]


def is_aside(cells: list[str]) -> bool:
    """Comments, rules, and the frequency line under an Audacity label."""
    is_comment = bool(_COMMENT.match(cells[0])) and (count_times(cells[1:]) < 2 or cells[0] == "#")
    return is_comment or cells[0] == "\\" or all(map(_DECORATION.fullmatch, cells))


def words_of(name: str) -> list[str]:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])).split()


def find_header(sample: Sequence[Line]) -> tuple[Columns, int] | None:
    """The columns that a header names, and where in the sample the data start."""
    rows = [cells for _, cells in sample]
    for position, (header, below) in enumerate(pairwise([*rows, []][: HEADER_ROWS + 1])):
        if header[0] == "#" and len(header) > len(below) and count_times(below[:2]) > 1:
            header = header[1:]  # It makes the header a comment; it heads no column of numbers.
        if columns := from_header(header):
            has_units = columns.take_units(below)
            above = (i for i in range(position) if columns.count_times(rows[i]) > 1)
            return columns, next(above, position + 1 + has_units)
    return None


def from_header(cells: Sequence[str]) -> Columns | None:
    """`None` unless the row names a start and an end or duration."""
    found = [(role, i) for i, cell in enumerate(cells[:MAX_COLUMNS]) if (role := _role_of(cell))]
    indexes: dict[str, Any] = {role: index for (role, _), index in sorted(found, reverse=True)}
    if "start" not in indexes and words_of(cell_at(cells, indexes.get("end")))[:1] == ["offset"]:
        # Beside a duration, speech recognisers call the start an offset.
        indexes["start"] = indexes.pop("end")
    if "start" not in indexes or not {"end", "duration"} & indexes.keys():
        return None
    columns = Columns(**indexes, header=cells)
    columns.units = {index: unit for index in columns.timed if (unit := _unit_of(cells[index]))}
    # A start and an end share the unit that one of them states.
    for this, that in ((columns.start, columns.end), (columns.end, columns.start)):
        if this is not None and that in columns.units:
            columns.units.setdefault(this, columns.units[that])
    return columns


def names_other_thing(name: str) -> bool:
    """Whether a column of numbers is known, by its name, to hold no times."""
    role = _role_of(name)
    is_counted = bool(_NUMBERED.intersection(words_of(name)))
    return role[0] not in ("start", "end", "duration") if role else is_counted


def _shows_form(name: str) -> bool:
    """Whether the name shows how times are written, as `min:sec` or `ss.msec` does."""
    has_form = ":" in name.rstrip(":") or "ss" in words_of(name)
    return has_form and not re.search("[1-9]", name)


def _unit_of(name: str) -> Unit | None:
    """The unit in a name such as `start (ms)` or `start (samples, 48 kHz)`."""
    words = words_of(name)
    if unit := unit_in(name):
        return unit
    if _COUNTS.intersection(words):
        return COUNTS
    if _shows_form(name):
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


def place_other_columns(columns: Columns, body: Sequence[Line], place: str) -> None:
    """Finds the recording and the labels under names that we do not know."""
    _check_other_times(columns, body, place)
    header, rows = columns.header, [cells for _, cells in body]
    free = (index for index in range(min(len(header), MAX_COLUMNS)) if index not in columns.taken)
    others = {index: values for index in free if (values := [*filter(None, column(rows, index))])}
    if columns.recording is None:
        full = (index for index in others if len(others[index]) == len(rows))
        columns.recording = next((i for i in full if _names_files(header[i], others[i])), None)
    if columns.recording is not None:
        offsets = (index for index in others if words_of(header[index]) == _RAVEN_OFFSET)
        columns.start_in_file = next(offsets, None)
    if columns.label is None and columns.primary is None:
        texts = {i: values for i, values in others.items() if _could_be_labels(header[i], values)}
        _choose_labels(columns, {i: texts[i] for i in texts if i != columns.recording}, len(rows))


def _check_other_times(columns: Columns, body: Sequence[Line], place: str) -> None:
    """Any further start, end or duration must tell the same story, in whatever unit."""

    def times(index: int | None) -> list[float | None]:
        return [parse_time(cell_at(cells, index)) for _, cells in body]

    starts, ends = times(columns.start), times(columns.end)
    for index, name in enumerate(columns.header[:MAX_COLUMNS]):
        words = {word.rstrip("0123456789") for word in words_of(name)}
        if index == columns.duration and columns.end is not None:
            pairs = zip(starts, ends, strict=True)
            expected = [None if a is None or b is None else b - a for a, b in pairs]
        elif index in columns.taken or words & _NOT_TIMES:
            continue
        elif words & _STARTS or words & _ENDS:
            expected = starts if words & _STARTS else ends
        else:
            continue
        if (row := _first_disagreement(expected, times(index))) is not None:
            raise AnnotationError(
                f"{place} {body[row][0]}: the column {quoted(name)} does not agree with the times"
                f" under {quoted(columns.header[columns.start])}. Correct it, or keep one start"
                " and one end a row."
            )


def _first_disagreement(these: list[float | None], those: list[float | None]) -> int | None:
    pairs = {
        row: (this, that)
        for row, (this, that) in enumerate(zip(these, those, strict=True))
        if this is not None and that is not None and this >= 0
    }
    if not pairs or (len(pairs) > 1 and len({that for _, that in pairs.values()}) == 1):
        return None  # One value throughout describes the recording, and not its rows.
    largest, other = max(pairs.values())
    scale = other / largest if largest and other else 1.0
    # Units differ by a factor of 24 at least.
    scale = 1.0 if 1 / 20 < scale < 20 else scale
    for row, (this, that) in pairs.items():
        is_rounded = this.is_integer() or (that.is_integer() and scale == 1)
        if abs(that / scale - this) > max(1.01 if is_rounded else 0.11, 0.11 / scale):
            return row
    return None


def _names_files(name: str, values: list[str]) -> bool:
    is_named = bool(_FILES.intersection(words_of(name))) and not count_times(values)
    # `clips/ep1` is a path too, unlike `speech/music`.
    paths = (is_path(x) or (_IN_FOLDER.fullmatch(x) and not usual_meaning(x)) for x in values)
    return is_named or all(paths)


def _is_figure(value: str) -> bool:
    return bool(count_times([value.rstrip("%")])) or value.lower() in _FLAGS


def _is_no_label(value: str) -> bool:
    is_coded = _is_figure(value) or _CODE.fullmatch(value) or fold(value) in _MARKER_KINDS
    is_named = is_path(value) or vocabulary.is_view(value)
    return bool(is_coded or is_named or vocabulary.is_data(value))


def _could_be_labels(name: str, values: list[str]) -> bool:
    """Refuses a table that has a column of flags or scores for each label."""
    if (meaning := usual_meaning(name)) and meaning.labels and all(map(_is_figure, values)):
        raise AnnotationError(
            f"The column {quoted(name)} holds a figure for one label. A table needs"
            " a row for each event, with its label in a column named “label”."
        )
    if any(map(usual_meaning, values)):
        return True
    is_bookkeeping = (_BOOKKEEPING | _FILES).intersection(words_of(name))
    return not is_bookkeeping and sum(map(_is_no_label, values)) * 2 <= len(values)


def _choose_labels(columns: Columns, texts: dict[int, list[str]], rows: int) -> None:
    """Texts that we do not know are labels only if no speaker or words explain the rows."""
    header = columns.header
    ranks = {index: _rank(header[index], values) for index, values in texts.items()}
    best = sorted(ranks, key=ranks.__getitem__)
    unnamed = [index for index in texts if ranks[index][1] == len(_VAGUE)]
    if not best:
        return
    is_known = ranks[best[0]][0] < 0
    if len(unnamed) > 1 and best[0] in unnamed and all(len(texts[i]) < rows for i in unnamed):
        # ELAN can give each tier a column, which is filled only in the rows of that tier.
        columns.tiers = {index: header[index] for index in unnamed}
    elif not is_known and columns.text is not None:
        if columns.speaker is None and fold(header[best[0]]) == "name":
            columns.speaker = best[0]
    elif not is_known and columns.speaker is not None:
        columns.text = next((i for i in best if vocabulary.are_sentences(texts[i])), None)
    elif not is_known and len(best) > 1 and ranks[best[0]] == ranks[best[1]]:
        names = " or ".join(quoted(header[index]) for index in best[:2])
        raise AnnotationError(f"The labels could be under {names}. Name their column “label”.")
    else:
        columns.label = best[0]


def _rank(name: str, values: list[str]) -> tuple[int, int]:
    """Labels that we know come first, and remarks last."""
    words = words_of(name)
    by_name = next((rank for rank, word in enumerate(_VAGUE) if word in words), len(_VAGUE))
    known = sum(usual_meaning(value) is not None for value in values)
    return -known, by_name + bool(_REMARKS.intersection(words))
