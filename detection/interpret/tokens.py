"""Tells a listener's reactive token from other short sounds (Sumi et al., section 4.4)."""

import re
import unicodedata

from detection.core.events import LONGEST_TOKEN, SPEECH, TOKEN, Event, Span
from detection.core.evidence import LEVEL_HOP, Evidence
from detection.core.rules import LabelRule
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
# Fillers and neutral back-channels, which sound much like tokens.
NEUTRAL = (
    "u+[hm]+|e+r*m*|m+|m+h+m+|uhhuh|y(?:eah?|es|ep|up)|no+|ok(?:ay)?|right|sure|so|well|ja|oui|s[ií]"
    "|(?:はい|うん|そう|ええ)+|え+と|あの"
)
# Katakana becomes hiragana, and the marks that only lengthen a sound go.
_KANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)} | dict.fromkeys(
    map(ord, "ぁぃぅぇぉっァィゥェォッー")
)


def is_short_utterance(span: Span, evidence: Evidence) -> bool:
    """Not so a syllable in the middle of running speech."""
    scores = evidence.scores
    around = scores[SPEECH][frames_of(Span(span.start - MARGIN, span.end + MARGIN), scores.hop)]
    return span.duration <= LONGEST_TOKEN and bool(around.min() < 0.6)


def is_token(candidate: Event, evidence: Evidence, transcript: Transcript, rule: LabelRule) -> bool:
    """A clear word settles it, and so does a score of `rule.sure` unless the word is neutral.

    The transcriber often drops such sounds, or hears a doubtful word. Then a token needs a held
    vowel and a score well above the threshold: 0.5 where that is 0.1.
    """
    if not is_short_utterance(candidate.span, evidence):
        return False
    words = [
        text for word in transcript.words_in(candidate.span) if (text := plain_word(word.text))
    ]
    peak = evidence.scores[TOKEN][frames_of(candidate.span, evidence.scores.hop)].max()
    # Whisper makes up words for a crowd's "ooh", so only those that it might well hear count.
    if peak >= rule.sure and not any(re.fullmatch(NEUTRAL, x) for x in (*words, "".join(words))):
        return True
    # "Wow" is said in most languages, so English always counts.
    clear, doubtful = map(
        "|".join,
        zip(LEXICONS["en"], LEXICONS.get(transcript.language, LEXICONS["en"]), strict=True),
    )
    # Japanese comes in pieces of words, so those are also tried joined.
    for heard in (words, ["".join(words)]):
        if all(re.fullmatch(f"{clear}|{doubtful}", word) for word in heard):
            said = any(re.fullmatch(clear, word) for word in heard)
            return said or (
                peak >= rule.threshold**WORDLESS_POWER and _is_held(candidate.span, evidence)
            )
    return False


def plain_word(word: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word).casefold().translate(_KANA))


def _is_held(span: Span, evidence: Evidence) -> bool:
    held = evidence.held_vowels
    return held is not None and bool(held[frames_of(span, LEVEL_HOP)].any())
