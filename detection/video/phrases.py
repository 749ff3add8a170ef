"""Captions as phone video has them: a few words at a time, on up to two lines."""

from dataclasses import dataclass
from itertools import accumulate

from detection.core.events import Span, Word
from detection.exports.captions import group_words, shown_words, word_speakers
from detection.exports.episode import EpisodeContent
from detection.speech.lexicon import ends_clause, ends_sentence
from detection.speech.sentences import text_of
from detection.video.clip import Box
from detection.video.typesetting import LINE_HEIGHT, Glyph, drawable, is_right_to_left, shape

_MOST_WORDS = 5
_PAUSE = 0.7
_LINGER = 0.8
# Of the size, at each end of a line.
_PLATE_MARGIN = 0.28


@dataclass(frozen=True)
class Phrase:
    """Shown during `span`. Each word is marked from its start; `plates` lie behind the lines."""

    span: Span
    speaker: str
    starts: list[float]
    words: list[list[Glyph]]
    plates: list[Box]


def set_phrases(excerpt: EpisodeContent, box: Box, size: float) -> list[Phrase]:
    said = [Word(word.span, drawable(word.text)) for word in shown_words(excerpt)]
    said = [word for word in said if word.text.strip()]
    if not said:
        return []
    # A Latin name that opens a Hebrew phrase must not turn it round.
    backwards = 2 * sum(is_right_to_left(word.text) for word in said) > len(said)
    width = box.width / size

    def is_complete(held: list[Word], coming: Word, speaker: str) -> bool:
        rows = _rows([*held, coming], width, backwards)
        return _ends_before(held, coming) or _widest(rows, backwards) > width

    # A name stays on the card until the next one.
    names = list(word_speakers(said, excerpt.events))
    groups = list(group_words(said, accumulate(names, lambda a, b: b or a), is_complete))
    ends = [*(words[0].span.start for words, _ in groups[1:]), float("inf")]
    phrases = []
    for (words, speaker), end in zip(groups, ends, strict=False):
        span = Span(words[0].span.start, min(end, words[-1].span.end + _LINGER))
        glyphs, plates = _place(_rows(words, width, backwards), box, size, backwards)
        phrases.append(Phrase(span, speaker, [x.span.start for x in words], glyphs, plates))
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


def _rows(words: list[Word], width: float, backwards: bool) -> list[list[Word]]:
    """One row if it fits, or else the most even two."""
    cuts = range(1, len(words))
    if not cuts or _widest([words], backwards) <= width:
        return [words]
    return min(([words[:n], words[n:]] for n in cuts), key=lambda rows: _widest(rows, backwards))


def _widest(rows: list[list[Word]], backwards: bool) -> float:
    return max(shape(text_of(row), backwards).width for row in rows)


def _place(
    rows: list[list[Word]], box: Box, size: float, backwards: bool
) -> tuple[list[list[Glyph]], list[Box]]:
    size = min(size, box.width / max(_widest(rows, backwards), 1))
    height, margin = round(size * LINE_HEIGHT), round(size * _PLATE_MARGIN)
    top = box.y + (box.height - height * len(rows)) // 2
    words, plates = [], []
    for row in rows:
        line = shape(text_of(row), backwards)
        width = round(line.width * size)
        left = box.x + (box.width - width) // 2
        glyphs = line.at(left, top + height / 2, size)
        lengths = [len(row[0].text.lstrip()), *(len(word.text) for word in row[1:])]
        for length, end in zip(lengths, accumulate(lengths), strict=True):
            words.append([glyph for glyph in glyphs if end - length <= glyph.character < end])
        plates.append(Box(left - margin, top, width + 2 * margin, height))
        top += height
    return words, plates
