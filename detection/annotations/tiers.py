"""Telling a tier of labels from a tier of words, for Praat, ELAN and their tables."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from detection.annotations.collector import Collector, tidy
from detection.annotations.spellings import as_speaker, fold, gender_of, usual_meaning
from detection.annotations.texts import is_sentence, read_as_words
from detection.annotations.voices import split_voice
from detection.core.events import SPEECH, Span

_OF_WORDS = {"word", "phone", "phoneme", "syllable", "phrase", "sentence", "utterance", "ortho"}
_OF_WORDS |= {"transcript", "transcription", "translation", "orthography"}
_OF_SPEAKERS = {"speaker", "talker", "participant", "diarization"}


@lru_cache(maxsize=256)
def owner_of(name: str) -> str:
    """What is left of a tier's name without its level: `ann` for `Ann - words`."""
    return " ".join(x for x in fold(name).split() if x.removesuffix("s") not in _OF_WORDS)


class Entry(NamedTuple):
    """`position` is for messages."""

    position: int
    span: Span | None
    text: str


class Tier:
    """What a tier's name and all its texts say about each of them."""

    def __init__(self, name: str, texts: Sequence[str], participant: str = "") -> None:
        self.name, speaker, self.gender = split_voice(tidy(name))
        kind = {word.removesuffix("s") for word in fold(self.name).split()}
        # ELAN's users name a tier for its participant too: laughter@Ann.
        self.topic = self.name.partition("@")[0] or self.name
        self.meaning = meaning = usual_meaning(self.topic)
        named = self.name if meaning and meaning.names_speaker else ""
        self.speaker = speaker or participant or named
        is_a_persons = bool(participant) and fold(participant) == fold(self.name)
        self.is_transcript = bool(kind & _OF_WORDS) or is_a_persons or read_as_words(texts)
        self.marks_turns = bool(participant) and not any(map(str.strip, texts))
        self.lists_speakers = bool(kind) and kind <= _OF_SPEAKERS and not self.is_transcript

    @property
    def names_sound(self) -> bool:
        return bool(self.meaning and self.meaning.labels and SPEECH not in self.meaning.labels)

    def speaks_for_itself(self, text: str) -> bool:
        """In a transcript "music" is a word, and only "[music]" a sound."""
        return bool(usual_meaning(text)) and (text[0] in "[(<{*" or not self.is_transcript)

    def add(self, collector: Collector, entry: Entry, *, recording: str = "") -> None:
        position, span, text = entry
        speaker, tier = self.speaker, ""
        if not text.strip():
            text = self.topic if self.meaning else SPEECH if self.marks_turns else ""
        elif self.lists_speakers and not gender_of(text):
            speaker = as_speaker(text)
        elif not self.speaks_for_itself(text):
            if self.meaning:
                tier = self.topic
            elif self.is_transcript or is_sentence(text):
                tier = self.name or SPEECH
        collector.add(
            position,
            span,
            text,
            speaker=speaker,
            gender=self.gender,
            recording=recording,
            tier=tier,
        )
