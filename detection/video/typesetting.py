"""Text as placed glyphs, shaped by HarfBuzz and ordered by Unicode's bidirectional algorithm."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import uharfbuzz as hb
from bidi import algorithm as bidi
from find_system_fonts_filename import FindSystemFontsFilenameException, get_system_fonts_filename

from detection.core.errors import DetectionError
from detection.exports.episode import one_line
from detection.exports.line_breaks import wrap
from detection.video.clip import Box

# A font's coordinates, for a size of 1.
UNITS = 1000
_WEIGHT = 700
_PACKAGED = (
    ("fontpkg_rubik", "files/Rubik[wght].ttf"),
    ("fontpkg_noto_sans", "files/NotoSans[wdth,wght].ttf"),
    ("fontpkg_noto_sans_arabic", "files/NotoSansArabic[wdth,wght].ttf"),
    ("fontpkg_noto_sans_thai", "files/NotoSansThai[wdth,wght].ttf"),
    ("noto_cjk_sans_jp_bold", "NotoSansCJKjp-Bold.otf"),
)
_OUTLINE_TABLES = {"glyf", "CFF ", "CFF2"}
# Colour fonts have no outlines worth drawing in one colour.
_COLOUR_TABLES = {"CBDT", "COLR", "sbix"}
LINE_HEIGHT = 1.26
# From the middle of a line down to its baseline.
_BASELINE = 0.35
_SMALLEST = 0.7


class Glyph(NamedTuple):
    """At (`x`, `y`) in pixels, on the baseline; it draws the text's character at `character`."""

    font: hb.Font
    id: int
    size: float
    x: float
    y: float
    character: int


class Line(NamedTuple):
    """Glyphs for a size of 1, from x = 0."""

    glyphs: list[Glyph]
    width: float

    def at(self, left: float, middle: float, size: float) -> list[Glyph]:
        baseline = middle + _BASELINE * size
        return [
            glyph._replace(size=size, x=left + glyph.x * size, y=baseline + glyph.y * size)
            for glyph in self.glyphs
        ]


def missing_symbols(texts: Iterable[str]) -> str:
    """Emoji and the like that no font has, which are left out. Missing letters are refused."""
    missing = [x for x in dict.fromkeys("".join(map(one_line, texts))) if _is_missing(x)]
    if letters := [x for x in missing if unicodedata.category(x)[0] in "LMN"]:
        script = unicodedata.name(letters[0], "unknown").split()[0].title()
        raise DetectionError(
            f"No font has the {script} characters {' '.join(letters[:5])}. Install one that does, "
            f"such as Noto Sans {script}, on the machine that runs aedweb, and restart it."
        )
    return " ".join(missing)


def drawable(text: str) -> str:
    """Spaces at the ends are kept, as single ones."""
    kept = "".join(x for x in one_line(f".{text}.")[1:-1] if not _is_missing(x))
    return re.sub(" +", " ", kept)


def is_right_to_left(text: str) -> bool:
    return bool(bidi.get_base_level(text))


@lru_cache(maxsize=256)
def shape(text: str, right_to_left: bool) -> Line:
    """One line of `drawable` text, in a paragraph of the given direction."""
    glyphs, x = [], 0
    for first, last, level, font in _runs(text, right_to_left):
        buffer = hb.Buffer()
        buffer.add_codepoints([ord(character) for character in text], first, last - first)
        buffer.direction = "rtl" if level % 2 else "ltr"
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        for info, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            left, down = (x + place.x_offset) / UNITS, -place.y_offset / UNITS
            glyphs.append(Glyph(font, info.codepoint, 1, left, down, info.cluster))
            x += place.x_advance
    return Line(glyphs, x / UNITS)


def set_block(text: str, box: Box, size: float, *, centred: bool) -> list[Glyph]:
    """Text in the middle of a box's height: made smaller, and then cut short, until it fits."""
    text = drawable(text).strip()
    backwards = is_right_to_left(text)
    for fitted in (size, size * (1 + _SMALLEST) / 2, size * _SMALLEST):
        room = max(1, int(box.height / fitted / LINE_HEIGHT))
        rows = _wrap(text, box.width / fitted, backwards)
        if len(rows) <= room:
            rows = _balanced(text, rows, box.width / fitted, backwards)
            break
    else:
        rest = _wrap(rows[room - 1], box.width / fitted - 1, backwards)[0]
        rows = [*rows[: room - 1], f"{rest}…"]
    glyphs = []
    for number, row in enumerate(rows):
        line = shape(row, backwards)
        left = box.x + (box.width - line.width * fitted) * (0.5 if centred else backwards)
        middle = box.y + box.height / 2 + (number - (len(rows) - 1) / 2) * fitted * LINE_HEIGHT
        glyphs += line.at(left, middle, fitted)
    return glyphs


def _balanced(text: str, rows: list[str], width: float, backwards: bool) -> list[str]:
    """As many rows, but more even, so that no word is left alone on the last."""
    for share in (0.9, 0.8, 0.7, 0.6) if len(rows) > 1 else ():
        narrower = _wrap(text, width * share, backwards)
        if len(narrower) > len(rows) or len(" ".join(narrower)) > len(" ".join(rows)):
            break
        rows = narrower
    return rows


def _wrap(text: str, width: float, backwards: bool) -> list[str]:
    return wrap(text, lambda row: shape(row, backwards).width <= width)


def _is_missing(character: str) -> bool:
    return not _is_invisible(character) and any_font(character) is None


def _is_invisible(character: str) -> bool:
    """Joiners and variation selectors, which steer the shaping."""
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def _runs(text: str, right_to_left: bool) -> list[tuple[int, int, int, hb.Font]]:
    """Stretches of one direction and one font, from left to right."""
    levels, places = _bidi(text, right_to_left)
    runs, first = [], 0
    for (level, font), group in groupby(zip(levels, _fonts(text), strict=True)):
        last = first + len(list(group))
        runs.append((first, last, level, font))
        first = last
    return sorted(runs, key=lambda run: places[run[0]])


def _bidi(text: str, right_to_left: bool) -> tuple[Sequence[int], Sequence[int]]:
    """Each character's embedding level and its place from the left."""
    if not right_to_left and text.isascii():
        return [0] * len(text), range(len(text))
    storage = bidi.get_empty_storage()
    storage.update(base_level=int(right_to_left), base_dir="R" if right_to_left else "L")
    bidi.get_embedding_levels(text, storage)
    for index, entry in enumerate(storage["chars"]):
        # The algorithm would drop joiners, and knows no character newer than Python.
        kind = {"BN": "NSM", "": "ON"}.get(entry["type"], entry["type"])
        entry.update(index=index, type=kind, orig=kind)
    bidi.explicit_embed_and_overrides(storage, False)
    bidi.resolve_weak_types(storage, False)
    bidi.resolve_neutral_types(storage, False)
    bidi.resolve_implicit_levels(storage, False)
    bidi.reorder_resolved_levels(storage, False)
    found = sorted((x["index"], x["level"], place) for place, x in enumerate(storage["chars"]))
    return [level for _, level, _ in found], [place for *_, place in found]


def _fonts(text: str) -> Iterator[hb.Font | None]:
    """A word stays in one font where it can, since letters join only within one."""
    for word in re.findall(r" |[^ ]+", text):
        font = packaged_font("".join(x for x in word if not _is_invisible(x)))
        for character in word:
            if not (font and (_covers(font, character) or _is_invisible(character))):
                font = any_font(character) or any_font(" ")
            yield font


@lru_cache(maxsize=4096)
def packaged_font(text: str) -> hb.Font | None:
    """The first that has every character."""
    return _first_covering(_packaged_paths(), text)


@cache
def any_font(character: str) -> hb.Font | None:
    """One that is installed with aedweb, or else one of the system's."""
    return packaged_font(character) or _first_covering(_system_paths(), character)


def _covers(font: hb.Font, text: str) -> bool:
    return all(font.get_nominal_glyph(ord(character)) for character in text)


@cache
def _packaged_paths() -> list[str]:
    return [str(files(package) / name) for package, name in _PACKAGED]


@cache
def _system_paths() -> list[str]:
    """Bold upright sans first. macOS's last resort draws a box for everything."""
    try:
        paths = [path for path in get_system_fonts_filename() if "lastresort" not in path.lower()]
    except FindSystemFontsFilenameException:
        return []
    marks = {"bold": -2, "sans": -1, "italic": 4, "oblique": 4, "mono": 1, "condensed": 1}
    return sorted(paths, key=lambda x: (sum(v for k, v in marks.items() if k in x.lower()), x))


def _first_covering(paths: list[str], text: str) -> hb.Font | None:
    return next((font for font in map(_open, paths) if font and _covers(font, text)), None)


@cache
def _open(path: str) -> hb.Font | None:
    try:
        face = hb.Face(hb.Blob.from_file_path(path))
    except hb.HarfBuzzError:
        return None
    tables = set(face.table_tags)
    if not tables & _OUTLINE_TABLES or tables & _COLOUR_TABLES:
        return None
    font = hb.Font(face)
    font.scale = UNITS, UNITS
    font.set_variations({"wght": _WEIGHT})
    return font
