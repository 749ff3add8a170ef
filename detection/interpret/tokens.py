"""Tells a listener's reactive token from other short sounds (Sumi et al., section 4.4)."""

import re
import unicodedata

from detection.core.events import LONGEST_TOKEN, SPEECH, TOKEN, Event, Span
from detection.core.evidence import LEVEL_HOP, Evidence
from detection.core.scores import frames_of
from detection.core.transcript import Transcript

MARGIN = 0.4
# Without a clear word, a token's score must reach the threshold to this power.
WORDLESS_POWER = 0.3
# For each language: words that are tokens, and words that may be one or a cry, a sigh or a filler.
# Any other word, such as "um" and "e:to" or "mm-hm" and "hai", is no token.
LEXICONS = {
    "en": ("w+h?[ao]+[wu]+|wh?o+a+h*|woh+|oo+h+|ooo+", "o+h*|a+h+a?|aw+|who+|hu+h|hm+|he+h?"),
    "ja": ("へえ*|ふう*ん|ほ[うお]*|う?わ[あお]*", "あ+|お+|はあ+"),
    "de": ("boah*|oha|ui+", "ach"),
    "es": ("guau|hala", "uy"),
    "fr": ("wa?ouh?|ouah|ouh", "ouf"),
    "pt": ("uau|nossa", "ui"),
}
# Katakana becomes hiragana, and the marks that only lengthen a sound go.
_KANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)} | dict.fromkeys(
    map(ord, "ぁぃぅぇぉっァィゥェォッー")
)


def is_short_utterance(span: Span, evidence: Evidence) -> bool:
    """Not so a syllable in the middle of running speech."""
    scores = evidence.scores
    around = scores[SPEECH][frames_of(Span(span.start - MARGIN, span.end + MARGIN), scores.hop)]
    return span.duration <= LONGEST_TOKEN and bool(around.min() < 0.6)


def is_token(
    candidate: Event, evidence: Evidence, transcript: Transcript, threshold: float
) -> bool:
    """A clear word settles it either way.

    The transcriber often drops such sounds, or hears a doubtful word. Then a token needs a held
    vowel and a score well above the threshold: 0.5 where that is 0.1.
    """
    if not is_short_utterance(candidate.span, evidence):
        return False
    words = [
        text for word in transcript.words_in(candidate.span) if (text := plain_word(word.text))
    ]
    # "Wow" is said in most languages, so English always counts.
    clear, doubtful = map(
        "|".join,
        zip(LEXICONS["en"], LEXICONS.get(transcript.language, LEXICONS["en"]), strict=True),
    )
    # Japanese comes in pieces of words, so those are also tried joined.
    for heard in (words, ["".join(words)]):
        if all(re.fullmatch(f"{clear}|{doubtful}", word) for word in heard):
            said = any(re.fullmatch(clear, word) for word in heard)
            return said or _sounds_like_one(candidate, evidence, threshold)
    return False


def plain_word(word: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word).casefold().translate(_KANA))


def _sounds_like_one(candidate: Event, evidence: Evidence, threshold: float) -> bool:
    held, scores = evidence.held_vowels, evidence.scores
    sure = scores[TOKEN][frames_of(candidate.span, scores.hop)].max() >= threshold**WORDLESS_POWER
    return bool(sure and held is not None and held[frames_of(candidate.span, LEVEL_HOP)].any())
