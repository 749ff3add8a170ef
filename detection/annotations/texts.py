"""Telling labels from other text: sentences, paths and data; and the sounds that words mention."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from detection.annotations.recordings import is_file_name
from detection.annotations.spellings import usual_meaning
from detection.core.events import MUSIC, SPEECH

MAX_LABELS = 40
_SOUND = re.compile(r"\[([^\[\]]{1,80})\]|[(（]([^()（）]{1,80})[)）]|\*([^*]{1,80})\*")
_NOTES = re.compile("[♪♫]")
_ENDING = re.compile(r"[.?!…。？！][\"'”’»」)]?$")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
# AudioSet's classes, such as /m/09x0r, are no paths.
_PATH = re.compile(r"\w+://|[A-Za-z]:[\\/]|\\\\|~/|\.\.?[\\/]|/(?![mtg]/)[^/]+/")
_DATA = re.compile(r"""\{\s*["'}]|\[\s*(?:[\[{\]]|["'].*["']\s*\]$|[-\d.,\s]+\]$)""")
_VIEW = re.compile(r"(?:spectrogram|waveform)(?: \d+)?", re.IGNORECASE)
# Words that hold a sentence together, and that the name of a sound does without.
_GRAMMAR = re.compile(
    r"\b(?:i|you|we|they|he|she|it|is|are|was|am|be|this|that|the|to|my|our|what|so"
    r"|je|tu|vous|nous|est|que|ich|wir|ist|das|nicht|es|yo|está|pero|não|você|che|sono|ik|het"
    r"|я|мы|вы|ты|он|она|это|что|как|не)\b",
    re.IGNORECASE,
)
_LANGUAGE_CODES = {"am", "be", "es", "he", "is", "it", "my", "so", "to", "yo"}


def is_path(text: str) -> bool:
    return is_file_name(text) or bool(_PATH.match(text))


def names_sound(text: str) -> bool:
    meaning = usual_meaning(text)
    return bool(meaning and not meaning.names_speaker)


def is_data(text: str) -> bool:
    """JSON, or Python's way of writing the same."""
    return bool(_DATA.match(text))


def is_view(text: str) -> bool:
    """The panel of Raven in which a selection was drawn."""
    return bool(_VIEW.fullmatch(text))


@lru_cache(maxsize=4096)
def is_sentence(text: str) -> bool:
    """Labels can be long too: "Vehicle horn, car horn, honking", "large vehicle passing by"."""
    if usual_meaning(text) or is_path(text) or is_data(text) or _SOUND.fullmatch(text):
        return False
    words, signs = (
        sum(any(map(str.isalpha, word)) for word in text.split()),
        len(_UNSPACED.findall(text)),
    )
    if _ENDING.search(text) and (words > 2 or signs > 2 or _GRAMMAR.search(text)):
        return True
    return words > 7 or signs > 11 or (words > 3 and bool(_GRAMMAR.search(text)))


def are_mostly_sentences(texts: Sequence[str]) -> bool:
    unknown = [text for text in texts if text and not usual_meaning(text)]
    spoken = [is_sentence(text) or bool(_ENDING.search(text)) for text in unknown]
    # Beside a sentence, a phrase that starts like one is one too.
    phrases = sum(sure or is_phrase(text) for sure, text in zip(spoken, unknown, strict=True))
    return sum(spoken) * 5 >= len(unknown) and phrases * 2 > len(unknown)


def are_single_words(texts: Iterable[str]) -> bool:
    """A transcript with a row for each word shows by words that no sound is named with."""
    grammar = {text.lower() for text in texts if len(text) > 1 and _GRAMMAR.fullmatch(text)}
    return len(grammar - _LANGUAGE_CODES) > 1


def is_phrase(text: str) -> bool:
    return " " in text and text[0].isupper() and not usual_meaning(text)


def read_as_words(texts: Sequence[str]) -> bool:
    """Whether a tier, or a column that may hold either, is a transcript and not labels."""
    unknown = {text for text in set(texts) if text.strip() and not usual_meaning(text)}
    phrases = sum(len(text.split()) > 3 or bool(_ENDING.search(text)) for text in unknown)
    are_phrases = phrases > 0 and phrases * 3 >= len(unknown)
    return len(unknown) > MAX_LABELS or are_phrases or are_single_words(unknown)


def heard_in(text: str) -> list[str]:
    """The labels of a transcript's line: speech if it has words, and each sound that it names."""
    sounds = [inner for match in _SOUND.finditer(text) if (inner := _sound(match, text))]
    if _NOTES.search(text):
        return list(dict.fromkeys(sounds)) or [MUSIC]
    words = _SOUND.sub(lambda match: "" if _sound(match, text) else match[0], text)
    return list(dict.fromkeys([SPEECH] * bool(re.search(r"\w", words)) + sounds))


def _sound(match: re.Match[str], text: str) -> str:
    """Round brackets inside a sentence can also be an aside, and square ones a footnote."""
    inner = match[match.lastindex or 0].strip()
    if is_sentence(inner) or not re.search(r"[^\W\d]", inner):
        return ""
    meaning = usual_meaning(inner)
    if meaning and meaning.names_speaker:
        return ""
    return inner if match[1] or match[0] == text or inner.isupper() or meaning else ""
