import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from detection.core.errors import DetectionError
from detection.core.events import Event, Parts, Span, Word
from detection.exports.captions import whole_words
from detection.exports.episode import EpisodeContent
from detection.video import clip as design
from detection.video import typesetting
from detection.video.canvas import text_stamp
from detection.video.clip import Box, Look, VideoClip, palette_of
from detection.video.render import Scene
from detection.video.typesetting import (
    drawable,
    missing_symbols,
    set_block,
    set_phrases,
    shape,
    written_language,
)

BOX = Box(140, 1200, 800, 240)


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(typesetting, "_system_paths", list)
    typesetting.any_font.cache_clear()
    yield
    typesetting.any_font.cache_clear()


def phrases(*texts, events=(), language=""):
    words = [Word(Span(n / 4, (n + 1) / 4), text) for n, text in enumerate(texts)]
    return set_phrases(EpisodeContent("a", 60, events, words=words, language=language), BOX, 84)


def line(text, language=""):
    return next(shape([text], language)).glyphs


def seen(text):
    """From left to right, as the glyphs are: a mirrored bracket is the other one."""
    glyphs = line(text)
    return "".join(
        next(x for x in text if g.font.get_nominal_glyph(ord(x)) == g.id) for g in glyphs
    )


def ids(glyphs):
    return [glyph.id for glyph in glyphs]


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
def test_the_packaged_fonts_draw_each_script_without_boxes(text, no_system_fonts):
    assert not missing_symbols([text])
    assert all(ids(line(text)))


def test_arabic_letters_join():
    assert len({*ids(line("ب")), *ids(line("ببب"))}) == 4


@pytest.mark.parametrize(
    ("text", "from_the_left"),
    [
        ("אב Apple (iPad) גד", "דג Apple (iPad) בא"),
        ("Say (אב) now", "Say (בא) now"),
        ("Apple אב גד!", "!דג בא Apple"),
        ("Talk with אב גד", "Talk with דג בא"),
        ("Now go on. אב Al גד!", "Now go on. !דג Al בא"),
        ("אב גד J. K. Ro הו", "וה J. K. Ro דג בא"),
        ("𠮟 אב גד", "דג בא 𠮟"),
    ],
)
def test_each_sentence_runs_its_own_way_with_its_brackets_paired(text, from_the_left):
    assert seen(text) == from_the_left


def test_brackets_pair_across_lines():
    first, second = shape(["אב גד Al (Jo", "Ed) הו זח"], "he")
    assert ids(first.glyphs)[:6] == ids(line("Al (Jo"))
    assert ids(second.glyphs)[-3:] == ids(line("Ed)"))


def test_a_hebrew_sentence_in_an_english_clip_runs_leftwards():
    english, hebrew, _ = phrases(" So", " it", " is.", " בא", " Al", " דן.", " And", " on", " we")
    assert lefts(english) == sorted(lefts(english))
    assert lefts(hebrew) == sorted(lefts(hebrew), reverse=True)


@pytest.mark.parametrize("prefix", ["AI-", "5G/", "(Ω)"])
def test_a_script_is_shaped_as_itself_after_another(prefix):
    alone = ids(line("निर्मित"))
    assert ids(line(f"{prefix}निर्मित"))[-len(alone) :] == alone


def test_chinese_characters_take_the_forms_of_the_clip_s_language():
    def forms(language):
        (phrase,) = phrases("关复门直", language=language)
        title = ids(set_block("关复门直", BOX, 60, language))
        assert title == [glyph.id for word in phrase.words for glyph in word]
        return title

    assert forms("zh") == forms("en")
    assert not set(forms("zh")) & set(forms("ja"))
    assert written_language("這個骨頭", "zh") == "zh-hant"


def test_right_to_left_words_run_leftwards_and_latin_ones_within_them_do_not():
    (phrase,) = phrases(" Al", " Jo", " בא", " עם", " דן")
    al, jo, first, second, third = lefts(phrase)
    assert third < second < first < al < jo


def test_missing_letters_are_refused_and_missing_symbols_named(no_system_fonts):
    assert missing_symbols(["Party 🦩", "fine"]) == "🦩"
    assert drawable("a 🦩 b") == "a b"
    assert missing_symbols(["Top 5️⃣ #️⃣"]) == "\u20e3"
    assert [x for x in drawable("Top 5️⃣ 𝐁𝐨𝐥𝐝") if x != "\ufe0f"] == list("Top 5 Bold")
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
    assert [x * 4 for phrase in found for x in phrase.starts][-4:] == [20, 25, 34, 36]


@pytest.mark.parametrize(
    "words", ["ยินดี|ต้อนรับ|เข้า|สู่|รายการพอด|แคสต์", "ມື້ນີ້|ອາກາດ|ດີ", "ខ្ញុំ|ស្រឡាញ់", "𠮟|我们|讨论"]
)
def test_words_without_spaces_are_found(words):
    letters = [Word(Span(0, 1), letter) for letter in words.replace("|", "")]
    assert "|".join(word.text for word in whole_words(letters)) == words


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
    title = set_block("".join(texts), BOX, 60, "")
    for glyphs in [title, *(word for phrase in found for word in phrase.words)]:
        x, y, width, height = text_stamp(glyphs).box
        assert not width or (x > 130 and x + width < 950 and y >= 1200 and y + height <= 1440)


def crowded_clip(artwork=b"", language="en"):
    words = [Word(Span(0, 1), text) for text in (" Ẫgjyp", " ผู้รู้", " पूर्ण", " جميع", " jumpy")]
    turns = [Event(Span(0, 1), "speech", speaker="Ann " * 30)]
    excerpt = EpisodeContent("Ẫgjy " * 60, 1, turns, words=words, language=language)
    look = Look(artwork=artwork, background="black")
    return VideoClip(Path(), Parts([Span(0, 1)]), excerpt, "Show " * 30, look)


def is_clear_of_a_reel_s_controls(left, top, right, bottom):
    return 0.14 * 1920 <= top < bottom <= 0.65 * 1920 and 0.06 * 1080 <= left < right <= 0.94 * 1080


@pytest.mark.parametrize("has_artwork", [False, True])
def test_a_vertical_card_is_clear_of_a_reel_s_controls(has_artwork):
    Image.new("RGB", (9, 9), "white").save(artwork := io.BytesIO(), "PNG")
    scene = Scene(crowded_clip(artwork.getvalue() if has_artwork else b""), None)
    picture = next(scene.frames([0.5], np.ones(99))).image().convert("L")
    assert is_clear_of_a_reel_s_controls(*picture.point(lambda x: x > 80).getbbox())


def test_text_over_vertical_footage_is_clear_of_a_reel_s_controls():
    excerpt = crowded_clip().excerpt
    title = set_block(excerpt.title, design.FOOTAGE_TITLE, design.FOOTAGE_TITLE_SIZE, "en")
    phrase, *_ = set_phrases(excerpt, *design.OVER_FOOTAGE["vertical"])
    assert len(phrase.plates) == 2
    for x, y, width, height in [
        *phrase.plates,
        *(text_stamp(x).box for x in [title, *phrase.words]),
    ]:
        assert is_clear_of_a_reel_s_controls(x, y, x + width, y + height)


def test_the_digest_changes_with_the_language():
    assert len({crowded_clip(language=x).digest for x in ("", "en", "ja", "zh")}) == 4


def test_any_two_colours_can_be_read():
    light = palette_of("#ffffff", "#ffff00")
    assert max(light.ink) < 40
    assert max(light.accent) < 160
    plain = palette_of("#000000", "#ffffff")
    assert max(plain.words) < 160 < min(plain.accent)
