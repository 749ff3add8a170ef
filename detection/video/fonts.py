"""The fonts of a clip: those that are installed with aedweb, and then the system's."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files

import uharfbuzz as hb
from find_system_fonts_filename import FindSystemFontsFilenameException, get_system_fonts_filename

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


@lru_cache(maxsize=4096)
def packaged_font(text: str) -> hb.Font | None:
    """The first that has every character."""
    return next((font for font in _open_all(_packaged_paths()) if covers(font, text)), None)


@cache
def any_font(character: str) -> hb.Font | None:
    return packaged_font(character) or next(
        (font for font in _open_all(_system_paths()) if covers(font, character)), None
    )


def covers(font: hb.Font, text: str) -> bool:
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


def _open_all(paths: list[str]) -> Iterator[hb.Font]:
    return (font for path in paths if (font := _open(path)) is not None)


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
