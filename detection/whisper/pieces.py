"""From the pieces of text that Whisper gives to words: joined, timed and freed of its loops."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.evidence import frames_of, runs

UNSPACED_LANGUAGES = {"ja", "lo", "my", "th", "yue", "zh"}
_OPENERS = {f" {sign}" for sign in "\"'$£#@"}
_LONGEST_WORD = 1.5
_LOOP = re.compile(r"(.{1,40}?)\1{4,}|(.{8,60}?)\2{2,}", re.DOTALL)
_LEVEL_HOP = 0.02
# Decibels under a word's loudest moment at which its edges count as pause.
_PAUSE_DEPTH = 22.0
# Nobody says three words in a row in less time each; Whisper gives none to those it made up.
_SQUEEZED, _SQUEEZED_WORDS = 0.03, 3
# The mean chance that words need, and the most that doubt of any speech raises that to.
_LEAST_CHANCE, _AMPLE_CHANCE = 0.15, 0.5
_ECHOED_WORDS = 3
_SURE_OF_SPELLING = 0.7
_LIKE_A_NAME = 0.7


@dataclass(frozen=True)
class Piece:
    text: str
    start: float = 0.0
    end: float = 0.0
    chance: float = 1.0


def before_loop(tokens: list[int]) -> list[int]:
    """Everything up to the first repeat of a phrase that is repeated more than people do."""
    loop = _LOOP.search("".join(map(chr, tokens)))
    return tokens[: max(loop.end(1), loop.end(2))] if loop else tokens


def joined(pieces: Iterable[Piece], language: str) -> list[Piece]:
    """Whole words. Every sign and mark joins a word beside it, which keeps its own times."""
    spaced = language not in UNSPACED_LANGUAGES
    words: list[Piece] = []
    opening = ""
    for piece in pieces:
        # Text that was cut inside a character ends in a replacement sign.
        text = piece.text.replace("\ufffd", "").replace("\0", "")
        if not any(map(str.isalnum, text)):
            if opening or not words or _opens(text):
                opening += text
            else:
                words[-1] = replace(words[-1], text=words[-1].text + text)
        elif words and _continues(opening + text, spaced):
            last = words[-1]
            chance = min(last.chance, piece.chance)
            words[-1] = Piece(last.text + opening + text, last.start, piece.end, chance)
            opening = ""
        else:
            words.append(replace(piece, text=opening + text))
            opening = ""
    if words:
        words[-1] = replace(words[-1], text=words[-1].text + opening)
    return words


def _opens(signs: str) -> bool:
    last = signs[-1:] or "."
    return unicodedata.category(last) in ("Ps", "Pi") or last in "¿¡ " or signs[:2] in _OPENERS


def _continues(text: str, spaced: bool) -> bool:
    return not text[0].isspace() if spaced else unicodedata.category(text[0]).startswith("M")


def is_invented(pieces: Sequence[Piece], no_speech: float) -> bool:
    """Whisper gives words even where it hears no speech, but is unsure of them."""
    needed = min(_LEAST_CHANCE + no_speech, _AMPLE_CHANCE)
    return sum(piece.chance for piece in pieces) < needed * len(pieces)


def without_echo(pieces: list[Piece], prompt: str) -> list[Piece]:
    """Where it can make nothing out, Whisper starts by repeating sentences of its prompt."""
    echoed = 0
    for count in range(1, len(pieces) + 1):
        text = "".join(piece.text for piece in pieces[:count])
        if text not in prompt:
            break
        if count >= _ECHOED_WORDS and not text[-1].isalnum():
            echoed = count
    return pieces[echoed:]


def timed_words(pieces: Sequence[Piece], samples: np.ndarray, names: Sequence[str]) -> list[Word]:
    hop = round(_LEVEL_HOP * SAMPLE_RATE)
    power = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop).var(axis=1)
    said = _without_squeezed(pieces)
    return [
        Word(_voiced(piece, power, last=piece is said[-1]), spelled(piece, names)) for piece in said
    ]


def _without_squeezed(pieces: Sequence[Piece]) -> list[Piece]:
    kept = np.ones(len(pieces), bool)
    for first, end in runs(np.array([piece.end - piece.start < _SQUEEZED for piece in pieces])):
        kept[first:end] = end - first < _SQUEEZED_WORDS
    return [piece for piece, keep in zip(pieces, kept, strict=True) if keep]


def _voiced(piece: Piece, power: np.ndarray, *, last: bool) -> Span:
    """Alignment gives each word the pause before it, and the last one all that is left."""
    end = min(piece.end, piece.start + _LONGEST_WORD) if last else piece.end
    span = Span(max(piece.start, end - _LONGEST_WORD), end)
    levels = power[frames_of(span, _LEVEL_HOP)]
    loud = np.flatnonzero(levels > levels.max(initial=0) * 10 ** (-_PAUSE_DEPTH / 10))
    if not len(loud):
        return span
    first, final = int(loud[0]), int(loud[-1])
    return Span(span.start + first * _LEVEL_HOP, min(end, span.start + (final + 1) * _LEVEL_HOP))


def spelled(piece: Piece, names: Sequence[str]) -> str:
    """A capitalised word that Whisper was unsure of takes the spelling of a listed name like it."""
    word = re.search(r"[^\W\d_]{4,}", piece.text)
    if not names or not word or not word[0][0].isupper() or piece.chance > _SURE_OF_SPELLING:
        return piece.text
    parts = [part for name in names for part in name.split()]
    like = get_close_matches(word[0], parts, 1, _LIKE_A_NAME)
    return piece.text.replace(word[0], like[0], 1) if like else piece.text
