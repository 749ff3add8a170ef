"""Tells a listener's reactive token from other short sounds (Sumi et al., section 4.4)."""

import re
import unicodedata

from detection.events import TOKEN, Event, Span
from detection.evidence import LEVEL_HOP, Evidence
from detection.scores import frames_of

LONGEST_TOKEN = 2.0
# Spellings after `normalise`. What is heard and not listed, such as the fillers "um" and "e:to"
# or the back-channels "mm-hm" and "hai", is no token.
LEXICONS = {
    "en": {"wow", "woa", "whoa", "woah", "wo", "o", "oh", "ah", "aha", "aw", "who", "wau"},
    "ja": {
        "へ",
        "へえ",
        "ふん",
        "ふうん",
        "あ",
        "お",
        "ほ",
        "ほう",
        "ほお",
        "わ",
        "わあ",
        "うわ",
        "わお",
    },
    "de": {"wow", "oh", "oha", "boah", "ah", "aha", "ui"},
    "es": {"guau", "wow", "oh", "ah", "hala", "uy"},
    "fr": {"waouh", "ouah", "wow", "oh", "ah", "ouh"},
    "pt": {"uau", "wow", "oh", "ah"},
}
_KATAKANA_AND_SMALL_VOWELS = {code: code - 0x60 for code in range(0x30A1, 0x30F7)} | dict.fromkeys(
    map(ord, "ぁぃぅぇぉっァィゥェォッー")
)


def normalise(word: str) -> str:
    """Without case, punctuation or drawn-out letters: "Wooow!" is "wow", and "ヘー" is "へ"."""
    plain = unicodedata.normalize("NFKC", word).casefold().translate(_KATAKANA_AND_SMALL_VOWELS)
    return re.sub(r"(.)\1+", r"\1", re.sub(r"[\W_]", "", plain))


def is_token(candidate: Event, evidence: Evidence, threshold: float) -> bool:
    """Words decide where there are any.

    The transcriber often drops such sounds. Then a token needs a held vowel, and a score that
    reaches the square root of the threshold.
    """
    if candidate.span.duration > LONGEST_TOKEN:
        return False
    if heard := _heard(candidate.span, evidence):
        return _in_lexicon(heard, evidence.language)
    held, scores = evidence.held_vowels, evidence.scores
    sure = scores[TOKEN][frames_of(candidate.span, scores.hop)].max() >= threshold**0.5
    return bool(sure and held is not None and held[frames_of(candidate.span, LEVEL_HOP)].any())


def _heard(span: Span, evidence: Evidence) -> list[str]:
    return [text for word in evidence.words_in(span) if (text := normalise(word.text))]


def _in_lexicon(words: list[str], language: str) -> bool:
    # "Wow" is said in most languages, so English always counts.
    lexicon = LEXICONS["en"] | LEXICONS.get(language, set())
    return normalise("".join(words)) in lexicon or all(word in lexicon for word in words)
