"""Captions as phone video has them: a few words at a time, on up to two lines."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from detection.core.events import Span, Word
from detection.exports.captions import group_words, shown_words, word_speakers
from detection.exports.episode import EpisodeContent
from detection.speech.lexicon import ends_clause, ends_sentence
from detection.speech.sentences import sentences, text_of
from detection.video import typesetting
from detection.video.clip import Box
from detection.video.typesetting import LINE_HEIGHT, Glyph, Line, drawable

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
    said = [Word(x.span, text) for x in shown_words(excerpt) if (text := drawable(x.text)).strip()]
    language = typesetting.written_language(text_of(said), excerpt.language)
    openings = [sentence.span.start for sentence in sentences(said, excerpt.events)]
    sentence_of = {word: bisect_right(openings, word.span.start) for word in said}

    def widest(rows: list[list[Word]]) -> float:
        return size * max(typesetting.width_of(text_of(row), language) for row in rows)

    def rows_of(words: list[Word]) -> list[list[Word]]:
        """One row if it fits, or else the most even two."""
        pairs = ([words[:n], words[n:]] for n in range(1, len(words)))
        return [words] if widest([words]) <= box.width else min(pairs, key=widest, default=[words])

    def is_complete(held: list[Word], coming: Word, speaker: str) -> bool:
        is_full = _ends_before(held, coming) or widest(rows_of([*held, coming])) > box.width
        return is_full or sentence_of[coming] != sentence_of[held[-1]]

    # A name stays on the card until the next one.
    names = list(word_speakers(said, excerpt.events))
    groups = list(group_words(said, accumulate(names, lambda a, b: b or a), is_complete))
    ends = iter([*(words[0].span.start for words, _ in groups[1:]), float("inf")])
    phrases = []
    # A sentence is shaped whole, since its direction holds for all its phrases.
    for _, sentence in groupby(groups, lambda group: sentence_of[group[0][0]]):
        parted = [(words, speaker, rows_of(words)) for words, speaker in sentence]
        lines = typesetting.shape([text_of(row) for *_, rows in parted for row in rows], language)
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
