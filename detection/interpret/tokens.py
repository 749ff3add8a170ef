"""Reactive tokens: short sounds that the words do not rule out, and a listener's interjections."""

import re
import unicodedata

from detection.core.detector import LabelRule
from detection.core.events import SPEECH, TOKEN, Event, Span, Word, merge_spans
from detection.core.evidence import LEVEL_HOP, Evidence, frames_of, runs
from detection.core.transcript import Transcript
from detection.speech.lexicon import ends_sentence
from detection.speech.pieces import voice_changes

MARGIN = 0.4
# The score from which a sound is speech, and the cosine distance from which a voice is new.
TALK, NEW_VOICE = 0.6, 0.6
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


def find_tokens(
    events: list[Event], evidence: Evidence, transcript: Transcript, rule: LabelRule
) -> list[Event]:
    """`events` passed the thresholds. A sound gives its times to an interjection within it."""
    short = [x for x in events if x.label == TOKEN and is_short_utterance(x.span, evidence, rule)]
    tokens = {x for x in short if _is_token(x.span, evidence, transcript, rule)}
    for place in interjection_places(evidence, rule):
        for word in (x for x in transcript.words_in(place) if _is_interjection(x, transcript)):
            end = max(word.span.end, min(word.span.start + rule.min_length, evidence.duration))
            said = Event(Span(word.span.start, round(end, 3)), TOKEN, min(rule.sure, 1))
            tokens.update([x for x in (*short, *tokens) if x.span.overlap(said.span)] or [said])
    return list(tokens)


def is_short_utterance(span: Span, evidence: Evidence, rule: LabelRule) -> bool:
    """Not so a syllable in the middle of running speech."""
    scores = evidence.scores
    around = scores[SPEECH][frames_of(Span(span.start - MARGIN, span.end + MARGIN), scores.hop)]
    return span.duration <= rule.longest and bool(around.min() < TALK)


def interjection_places(evidence: Evidence, rule: LabelRule) -> list[Span]:
    """Around the faintest sign of a token, and in the first second of a new voice."""
    if not rule.spoken:
        return []
    from scipy.ndimage import maximum_filter1d

    scores, changes = evidence.scores, voice_changes(evidence)
    half = round(0.5 / scores.hop)
    turns = changes >= maximum_filter1d(changes, 4 * half + 1).clip(NEW_VOICE)
    turns[: 2 * half] = turns[-2 * half :] = False
    opening = maximum_filter1d(turns, 2 * half + 1, origin=half)
    # The transcriber also writes "Ah" for a scream.
    likely = (opening | (scores[TOKEN] >= rule.spoken * rule.threshold)) & (scores[SPEECH] > TALK)
    widened = (runs(likely) * scores.hop + [-MARGIN, MARGIN]).clip(0, evidence.duration).round(3)
    return merge_spans(Span(*pair) for pair in widened.tolist())


def _is_interjection(word: Word, transcript: Transcript) -> bool:
    """One that opens a sentence. Within a sentence, the speaker is telling what somebody said."""
    start, end = word.span.start, word.span.end
    before = [x for x in transcript.words_in(Span(start - 2 * MARGIN, end)) if x < word]
    if word.text.strip()[:1].islower() or (before and not ends_sentence(before[-1].text)):
        return False
    # Outside English it must be a whole clause, since "nossa" and "へ" also start other phrases.
    after = transcript.words_in(Span(word.span.middle, end + MARGIN))
    clause = re.split("[,.!?、。！？]", "".join(x.text for x in after))[0]
    own, _ = LEXICONS.get(transcript.language, LEXICONS["en"])
    english = re.fullmatch(f"{LEXICONS['en'][0]}|o+h+|a+h+a?|aw+", plain_word(word.text))
    return bool(english or re.fullmatch(own, plain_word(clause)))


def _is_token(span: Span, evidence: Evidence, transcript: Transcript, rule: LabelRule) -> bool:
    """A clear word settles it, and so does a score of `rule.sure` unless the word is neutral.

    The transcriber often drops such sounds, or hears a doubtful word. Then a token needs a held
    vowel and a score well above the threshold: 0.5 where that is 0.1.
    """
    words = [text for word in transcript.words_in(span) if (text := plain_word(word.text))]
    peak = evidence.scores[TOKEN][frames_of(span, evidence.scores.hop)].max()
    # Whisper makes up words for a crowd's "ooh", so only those that it might well hear count.
    if peak >= rule.sure and not any(re.fullmatch(NEUTRAL, x) for x in (*words, "".join(words))):
        return True
    # "Wow" is said in most languages, so English always counts.
    lexicons = LEXICONS["en"], LEXICONS.get(transcript.language, LEXICONS["en"])
    clear, doubtful = map("|".join, zip(*lexicons, strict=True))
    vowels = evidence.held_vowels
    held = vowels is not None and vowels[frames_of(span, LEVEL_HOP)].any()
    # Japanese comes in pieces of words, so those are also tried joined.
    for heard in (words, ["".join(words)]):
        if all(re.fullmatch(f"{clear}|{doubtful}", word) for word in heard):
            said = any(re.fullmatch(clear, word) for word in heard)
            return bool(said or (held and peak >= rule.threshold**WORDLESS_POWER))
    return False


def plain_word(word: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word).casefold().translate(_KANA))
