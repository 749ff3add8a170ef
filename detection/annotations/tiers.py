"""Telling a tier of labels from a tier of words, for Praat and ELAN."""

from collections.abc import Sequence

from detection.annotations.collector import Collector, tidy
from detection.annotations.spellings import as_speaker, fold, gender_of, usual_meaning
from detection.annotations.voices import split_voice
from detection.core.events import SPEECH, Span

_OF_WORDS = {"word", "phone", "phoneme", "syllable", "phrase", "sentence", "utterance", "ortho"}
_OF_WORDS |= {"transcript", "transcription", "translation", "orthography"}
_OF_SPEAKERS = {"speaker", "talker", "participant", "diarization"}
_MAX_LABELS = 40


def add_tier(
    collector: Collector,
    name: str,
    entries: Sequence[tuple[int, Span | None, str]],
    speaker: str = "",
) -> None:
    """`entries` hold a position for messages, a span and a text."""
    name, named_speaker, gender = split_voice(tidy(name))
    kind = {word.removesuffix("s") for word in fold(name).split()}
    meaning = usual_meaning(name)
    speaker = named_speaker or speaker or (name if meaning and meaning.names_speaker else "")
    is_transcript = bool(kind & _OF_WORDS) or _reads_as_words([text for _, _, text in entries])
    for position, span, text in entries:
        if not text.strip():
            continue
        if kind and kind <= _OF_SPEAKERS and not is_transcript and not gender_of(text):
            collector.add(position, span, text, speaker=as_speaker(text))
            continue
        # In a transcript "music" is a word, and only "[music]" a sound.
        speaks_for_itself = usual_meaning(text) and (text[0] in "[(<{*" or not is_transcript)
        by_tier = (is_transcript or meaning) and not speaks_for_itself
        tier = (name or SPEECH) if by_tier else ""
        collector.add(position, span, text, speaker=speaker, gender=gender, tier=tier)


def _reads_as_words(texts: Sequence[str]) -> bool:
    unknown = {text for text in set(texts) if text.strip() and not usual_meaning(text)}
    sentences = sum(len(text.split()) > 3 for text in unknown)
    return len(unknown) > _MAX_LABELS or (sentences > 0 and sentences * 3 >= len(unknown))
