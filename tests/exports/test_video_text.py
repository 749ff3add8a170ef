import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detection.core.errors import DetectionError
from detection.core.events import Event, Span, Word
from detection.exports.episode import EpisodeContent
from detection.video import typesetting
from detection.video.canvas import text_stamp
from detection.video.clip import Box, palette_of
from detection.video.phrases import set_phrases
from detection.video.typesetting import drawable, missing_symbols, set_block, shape

BOX = Box(140, 1200, 800, 240)


def phrases(*texts, events=()):
    words = [Word(Span(n / 4, (n + 1) / 4), text) for n, text in enumerate(texts)]
    return set_phrases(EpisodeContent("a", 60, events, words=words), BOX, 84)


def lefts(phrase):
    return [min(glyph.x for glyph in word) for word in phrase.words]


@pytest.mark.parametrize(
    "text",
    [
        "Tiếng Việt, Łódź",
        "Съешь ещё їх",
        "今日は、いい天気。",
        "שָׁלוֹם",
        "می‌خواهم ٹھیک",
        "한국어 中文",
    ],
)
def test_the_packaged_fonts_draw_each_script_without_boxes(text):
    assert all(typesetting.packaged_font(character) for character in text if character.isalpha())
    assert all(glyph.id for glyph in shape(drawable(text), False).glyphs)


def test_arabic_letters_join():
    (alone,) = shape("ب", True).glyphs
    assert len({alone.id, *(glyph.id for glyph in shape("ببب", True).glyphs)}) == 4


def test_right_to_left_words_run_leftwards_and_latin_ones_within_them_do_not():
    (phrase,) = phrases(" Al", " Jo", " בא", " עם", " דן")
    al, jo, first, second, third = lefts(phrase)
    assert third < second < first < al < jo


def test_missing_letters_are_refused_and_missing_symbols_named(monkeypatch):
    monkeypatch.setattr(typesetting, "_system_paths", list)
    typesetting.any_font.cache_clear()
    assert missing_symbols(["Party 🦩", "fine"]) == "🦩"
    assert drawable("a 🦩 b") == "a b"
    with pytest.raises(
        DetectionError, match=r"No font has the Ethiopic characters ሰ ላ ም\. Install"
    ):
        missing_symbols(["ሰላም"])


def test_a_phrase_ends_at_a_sentence_a_new_voice_or_five_words():
    # Words are timed a little before the turn that they belong to.
    turns = [Event(Span(0, 1.1), "speech", speaker="A"), Event(Span(1.1, 9), "speech", speaker="B")]
    found = phrases(" Yes.", *[" so"] * 10, events=turns)
    assert [(x.speaker, len(x.words)) for x in found] == [("A", 1), ("A", 3), ("B", 5), ("B", 2)]
    assert [x.span for x in found[:2]] == [Span(0, 0.25), Span(0.25, 1)]


def test_a_thai_word_is_marked_whole_and_never_parted():
    found = phrases(*"วันนี้เราจะพูดถึงการพัฒนาเทคโนโลยีในประเทศไทย")
    assert len(found) > 1
    assert [x * 4 for phrase in found for x in phrase.starts][-4:] == [25, 34, 36, 42]


PIECES = [
    " a",
    " Donaudampferanlegestellenwachen",
    "-known",
    "。",
    "天気です",
    " שלום",
    " ?",
    "\n",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_every_word_is_shown_once_inside_its_box(texts):
    found = phrases(*texts)
    drawn = [glyph for phrase in found for word in phrase.words for glyph in word]
    inked = [glyph for glyph in drawn if glyph.id != glyph.font.get_nominal_glyph(32)]
    assert len(inked) == len("".join("".join(texts).split()))
    title = set_block("".join(texts), BOX, 60, centred=True)
    for glyphs in [title, *(word for phrase in found for word in phrase.words)]:
        x, y, width, height = text_stamp(glyphs).box
        assert not width or (x > 130 and x + width < 950 and y >= 1200 and y + height <= 1440)


def test_any_two_colours_can_be_read():
    light = palette_of("#ffffff", "#ffff00")
    assert max(light.ink) < 40
    assert max(light.accent) < 160
    plain = palette_of("#000000", "#ffffff")
    assert max(plain.words) < 160 < min(plain.accent)
