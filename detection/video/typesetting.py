"""Titles and captions as placed glyphs: ICU tells directions and scripts, and HarfBuzz shapes."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, groupby
from typing import NamedTuple

import icu
import regex
import uharfbuzz as hb
from find_system_fonts_filename import FindSystemFontsFilenameException, get_system_fonts_filename

from detection.core.errors import DetectionError
from detection.core.events import Span, Word
from detection.exports.captions import group_words, shown_words, utf16_offsets, word_speakers, wrap
from detection.exports.episode import EpisodeContent, one_line
from detection.speech.lexicon import ends_clause, ends_sentence
from detection.speech.sentences import sentences, text_of
from detection.video.clip import Box

# A font's coordinates, for a size of 1.
UNITS = 1000
_PACKAGED = (
    files("fontpkg_rubik") / "files/Rubik[wght].ttf",
    files("fontpkg_noto_sans") / "files/NotoSans[wdth,wght].ttf",
    files("fontpkg_noto_sans_arabic") / "files/NotoSansArabic[wdth,wght].ttf",
    files("fontpkg_noto_sans_thai") / "files/NotoSansThai[wdth,wght].ttf",
    files("noto_cjk_sans_jp_bold") / "NotoSansCJKjp-Bold.otf",
)
_OUTLINE_TABLES = {"glyf", "CFF ", "CFF2"}
# Colour fonts have no outlines worth drawing in one colour.
_COLOUR_TABLES = {"CBDT", "COLR", "sbix"}
LINE_HEIGHT = 1.26
# From the middle of a line down to its baseline.
_BASELINE = 0.35
# A frame that fits only the digits of its own font.
_KEYCAP = "\u20e3"
# Joiners and variation selectors, which steer the shaping.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# A phrase ends after so many words or at such a pause, and then stays on for so many seconds.
_MOST_WORDS, _PAUSE, _LINGER = 5, 0.7, 0.8
# Of the size, at each end of a line.
_PLATE_MARGIN = 0.28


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
    """Emoji and the like that no font has, which are left out. A script's letters are refused."""
    missing = [x for x in dict.fromkeys(_plain("".join(texts))) if _is_missing(x)]
    if letters := [x for x in missing if _script(x) and unicodedata.category(x)[0] in "LMN"]:
        script = _script(letters[0])
        raise DetectionError(
            f"No font has the {script} characters {' '.join(letters[:5])}. Install one that does, "
            f"such as Noto Sans {script}, on the machine that runs aedweb, and restart it."
        )
    return " ".join(missing)


def drawable(text: str) -> str:
    """Spaces at the ends are kept, as single ones."""
    return regex.sub(" +", " ", "".join(x for x in _plain(text) if not _is_missing(x)))


def written_language(text: str, spoken: str) -> str:
    """Chinese characters have other forms in each language that uses them."""
    if spoken in ("ja", "ko") or not regex.search(r"\p{Han}", text):
        return spoken
    if spoken != "zh" and regex.search(r"[\p{Hiragana}\p{Katakana}]", text):
        return "ja"
    is_simplified = len(text.encode("gb2312", "ignore")) >= len(text.encode("big5", "ignore"))
    return "zh-hans" if is_simplified else "zh-hant"


def shape(rows: list[str], language: str) -> Iterator[Line]:
    """The lines of one `drawable` text. Directions hold across them, so that brackets pair."""
    order, start = list(_order(" ".join(rows))), 0
    for row in rows:
        glyphs, x = [], 0
        levels, places = zip(*order[start : (start := start + len(row) + 1) - 1], strict=True)
        scripts: Iterable[str] = accumulate(map(_script, row), lambda before, own: own or before)
        styles = list(zip(levels, scripts, _fonts(row), strict=True))
        runs = (list(run) for _, run in groupby(range(len(row)), styles.__getitem__))
        for run in sorted(runs, key=lambda run: places[run[0]]):
            level, _, font = styles[run[0]]
            buffer = hb.Buffer()
            buffer.add_codepoints(list(map(ord, row)), run[0], len(run))
            buffer.direction, buffer.language = "rtl" if level % 2 else "ltr", language or "und"
            buffer.guess_segment_properties()
            hb.shape(font, buffer)
            for info, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                left, down = (x + place.x_offset) / UNITS, -place.y_offset / UNITS
                glyphs.append(Glyph(font, info.codepoint, 1, left, down, info.cluster))
                x += place.x_advance
        yield Line(glyphs, x / UNITS)


@lru_cache(maxsize=256)
def width_of(row: str, language: str) -> float:
    return next(shape([row], language)).width


def set_block(text: str, box: Box, size: float, language: str, centred: bool = True) -> list[Glyph]:
    """Text in the middle of a box's height: made smaller, and then cut short, until it fits."""
    text, language = drawable(text).strip(), written_language(text, language)

    def wrapped(text: str, width: float) -> list[str]:
        return wrap(text, lambda row: width_of(row, language) <= width)

    for fitted in (size, size * 0.85, size * 0.7):
        room, width = max(1, int(box.height / fitted / LINE_HEIGHT)), box.width / fitted
        if len(rows := wrapped(text, width)) <= room:
            # As many rows and no more words cut, but more even, so that none is alone on the last.
            narrower = (wrapped(text, width * share) for share in (0.6, 0.7, 0.8, 0.9))
            rows = min([*narrower, rows], key=lambda x: (len(x), len(" ".join(x))))
            break
    else:
        rows = [*rows[: room - 1], f"{wrapped(rows[room - 1], width - 1)[0]}…"]
    glyphs, side = [], 0.5 if centred else _is_right_to_left(text)
    for number, line in enumerate(shape(rows, language)):
        middle = box.y + box.height / 2 + (number - (len(rows) - 1) / 2) * fitted * LINE_HEIGHT
        glyphs += line.at(box.x + (box.width - line.width * fitted) * side, middle, fitted)
    return glyphs


def _plain(text: str) -> str:
    """A styled letter that no font has gives way to its plain one."""
    text = one_line(f".{text}.")[1:-1]
    return "".join(unicodedata.normalize("NFKC", x) if _is_missing(x) else x for x in text)


def _is_missing(character: str) -> bool:
    return character == _KEYCAP or not (_INVISIBLE.match(character) or any_font(character))


@cache
def _script(character: str) -> str:
    """Digits, signs and marks that several scripts share have none."""
    name = icu.Script.getScript(ord(character)).getName()
    return "" if name in ("Common", "Inherited", "Unknown") else name.replace("_", " ")


def _is_right_to_left(text: str) -> bool:
    """As most of its words are. Such text often holds Latin names, so its opening counts more."""
    starts = regex.findall(r"(?<!\S)[^\s\p{L}]*(\p{L})", text)
    votes = [unicodedata.bidirectional(letter) in ("R", "AL") for letter in starts]
    return 2 * sum(votes) + 2 * any(votes[:1]) > len(votes)


def _order(text: str) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each character's embedding level, and what sorts it from the left."""
    onwards = -1 if _is_right_to_left(text) else 1
    parted = regex.sub(r"(\S+) ", lambda x: f"{x[1]}\n \n" if ends_sentence(x[1]) else x[0], text)
    for number, sentence in enumerate(parted.splitlines()):
        bidi = icu.Bidi()
        bidi.setPara(icu.UnicodeString(sentence), int(_is_right_to_left(sentence)))
        for n in utf16_offsets(sentence)[:-1]:
            yield bidi.getLevelAt(n), (number * onwards, bidi.getVisualIndex(n))


def _fonts(text: str) -> Iterator[hb.Font | None]:
    """A word stays in one font where it can, since letters join only within one."""
    for word in regex.findall(r" |[^ ]+", text):
        font = _first_covering(_PACKAGED, _INVISIBLE.sub("", word))
        for character in word:
            if not (font and (_covers(font, character) or _INVISIBLE.match(character))):
                font = any_font(character) or any_font(" ")
            yield font


@cache
def any_font(character: str) -> hb.Font | None:
    """One that is installed with aedweb, or else one of the system's."""
    return _first_covering(_PACKAGED, character) or _first_covering(_system_paths(), character)


def _covers(font: hb.Font, text: str) -> bool:
    return all(font.get_nominal_glyph(ord(character)) for character in text)


@cache
def _system_paths() -> list[str]:
    """Bold upright sans first. macOS's last resort draws a box for everything."""
    try:
        paths = [path for path in get_system_fonts_filename() if "lastresort" not in path.lower()]
    except FindSystemFontsFilenameException:
        return []
    marks = {"bold": -2, "sans": -1, "italic": 4, "oblique": 4, "mono": 1, "condensed": 1}
    return sorted(paths, key=lambda x: (sum(v for k, v in marks.items() if k in x.lower()), x))


def _first_covering(paths: Iterable[object], text: str) -> hb.Font | None:
    fonts = (_open(str(path)) for path in paths)
    return next((font for font in fonts if font and _covers(font, text)), None)


@cache
def _open(path: str) -> hb.Font | None:
    try:
        face = hb.Face(hb.Blob.from_file_path(path))
    except hb.HarfBuzzError:
        return None
    if not (tables := set(face.table_tags)) & _OUTLINE_TABLES or tables & _COLOUR_TABLES:
        return None
    font = hb.Font(face)
    font.scale = UNITS, UNITS
    font.set_variations({"wght": 700})
    return font


class Phrase(NamedTuple):
    """Shown during `span`. Each word is marked from its start; `plates` lie behind the lines."""

    span: Span
    speaker: str
    starts: list[float]
    words: list[list[Glyph]]
    plates: list[Box]


def set_phrases(excerpt: EpisodeContent, box: Box, size: float) -> list[Phrase]:
    """Captions as phone video has them: a few words at a time, on up to two lines."""
    said = [Word(x.span, text) for x in shown_words(excerpt) if (text := drawable(x.text)).strip()]
    language = written_language(text_of(said), excerpt.language)
    openings = [sentence.span.start for sentence in sentences(said, excerpt.events)]
    sentence_of = {word: bisect_right(openings, word.span.start) for word in said}

    def widest(rows: list[list[Word]]) -> float:
        return size * max(width_of(text_of(row), language) for row in rows)

    def rows_of(words: list[Word]) -> list[list[Word]]:
        """One row if it fits, or else the most even two."""
        pairs = ([words[:n], words[n:]] for n in range(1, len(words)))
        return [words] if widest([words]) <= box.width else min(pairs, key=widest, default=[words])

    def is_complete(held: list[Word], coming: Word, speaker: str) -> bool:
        is_full = _ends_before(held, coming) or widest(rows_of([*held, coming])) > box.width
        return is_full or sentence_of[coming] != sentence_of[held[-1]]

    # A name stays on the card until the next one.
    names = list(word_speakers(said, excerpt))
    groups = list(group_words(said, accumulate(names, lambda a, b: b or a), is_complete))
    ends = iter([*(words[0].span.start for words, _ in groups[1:]), float("inf")])
    phrases = []
    # A sentence is shaped whole, since its direction holds for all its phrases.
    for _, sentence in groupby(groups, lambda group: sentence_of[group[0][0]]):
        parted = [(words, speaker, rows_of(words)) for words, speaker in sentence]
        lines = shape([text_of(row) for *_, rows in parted for row in rows], language)
        for words, speaker, rows in parted:
            span = Span(words[0].span.start, min(next(ends), words[-1].span.end + _LINGER))
            placed = _place(rows, lines, box, size / max(1, widest(rows) / box.width))
            phrases.append(Phrase(span, speaker, [x.span.start for x in words], *placed))
    return phrases


def _ends_before(held: list[Word], word: Word) -> bool:
    last = held[-1].text
    count = 1 + sum(each.text.startswith(" ") for each in held[1:])
    # One word more, rather than a sentence's last word alone.
    most = _MOST_WORDS + ends_sentence(word.text)
    return (
        ends_sentence(last)
        or (ends_clause(last) and len(held) > 2)
        or word.span.start - held[-1].span.end > _PAUSE
        or count >= most
    )


def _place(
    rows: list[list[Word]], lines: Iterator[Line], box: Box, size: float
) -> tuple[list[list[Glyph]], list[Box]]:
    height, margin = round(size * LINE_HEIGHT), round(size * _PLATE_MARGIN)
    top = box.y + (box.height - height * len(rows)) // 2
    words, plates = [], []
    for row, line in zip(rows, lines, strict=False):
        width = round(line.width * size)
        left = box.x + (box.width - width) // 2
        glyphs = line.at(left, top + height / 2, size)
        lengths = [len(row[0].text.lstrip()), *(len(word.text) for word in row[1:])]
        for length, end in zip(lengths, accumulate(lengths), strict=True):
            words.append([glyph for glyph in glyphs if end - length <= glyph.character < end])
        plates.append(Box(left - margin, top, width + 2 * margin, height))
        top += height
    return words, plates
