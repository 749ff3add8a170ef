"""Telling a tier of labels from a tier of words, for Praat, ELAN and their tables."""

import re
from collections.abc import Sequence
from functools import lru_cache

from detection.annotations import vocabulary
from detection.annotations.rows import Collector, Row, tidy
from detection.annotations.vocabulary import as_speaker, fold, split_voice, usual_meaning
from detection.core.events import SPEECH

_OF_WORDS = {"word", "phone", "phoneme", "syllable", "phrase", "sentence", "utterance", "ortho"}
_OF_WORDS |= {"transcript", "transcription", "translation", "orthography"}
# Sounds that we have no label for. Any other name may be a person's.
_OTHER_SOUND = re.compile(
    r"\b(?:alarm|bark|beep|bell|bird|boo|breath|cheer|click|cough|crowd|cry|door|footstep|gasp"
    r"|giggle|hum|jingle|knock|noise|scream|shout|sigh|siren|sneeze|sniff|sound|traffic|whisper"
    r"|whistle)(?:s|ing)?\b"
)
_OF_SPEAKERS = {"speaker", "talker", "participant", "diarization"}


@lru_cache(maxsize=256)
def owner_of(name: str) -> str:
    """What is left of a tier's name without its level: `ann` for `Ann - words`."""
    return " ".join(x for x in fold(name).split() if x.removesuffix("s") not in _OF_WORDS)


def holds_words(name: str) -> bool:
    return any(word.removesuffix("s") in _OF_WORDS for word in fold(name).split())


class Tier:
    """What a tier's name and all its texts say about each of them.

    `topic` is the part of the name that may be a sound, and `meaning` that sound if we know it.
    """

    def __init__(
        self, name: str, texts: Sequence[str], participant: str = "", *, is_spoken: bool = False
    ) -> None:
        self.name, speaker, self.gender = split_voice(tidy(name))
        kind = {word.removesuffix("s") for word in fold(self.name).split()}
        # ELAN's users name a tier for its participant too: laughter@Ann.
        self.topic = self.name.partition("@")[0] or self.name
        is_blank = not any(texts)
        # A tier without texts may be called Laughter_A, or Laughter (audience).
        first_word = re.split(r"[\W_\d]", self.topic)[0]
        if is_blank and not usual_meaning(self.topic) and vocabulary.names_sound(first_word):
            self.topic = first_word
        self.meaning = meaning = usual_meaning(self.topic)
        named = self.name if meaning and meaning.names_speaker else ""
        self.speaker = speaker or participant or named
        is_a_persons = bool(participant) and fold(participant) == fold(self.name)
        is_spoken = is_spoken or is_a_persons or holds_words(self.name)
        self.is_transcript = is_spoken or vocabulary.read_as_words(texts)
        # What a span without text stands for.
        is_sound = bool(meaning) or (is_blank and bool(_OTHER_SOUND.search(fold(self.topic))))
        self.blank = self.topic if is_sound else SPEECH if is_blank and participant else ""
        self.lists_speakers = bool(kind) and kind <= _OF_SPEAKERS and not self.is_transcript

    @property
    def names_sound(self) -> bool:
        return bool(self.meaning and self.meaning.labels and SPEECH not in self.meaning.labels)

    def speaks_for_itself(self, text: str) -> bool:
        """In a transcript "music" is a word, and only "[music]" a sound."""
        return bool(usual_meaning(text)) and (text[0] in "[(<{*" or not self.is_transcript)

    def add(self, collector: Collector, row: Row) -> None:
        """The row's label is its text."""
        text, speaker, tier = row.label, self.speaker, ""
        if not text:
            text = self.blank
        elif self.lists_speakers and not vocabulary.gender_of(text):
            speaker = as_speaker(text)
        elif not self.speaks_for_itself(text):
            if self.meaning:
                tier = self.topic
            elif self.is_transcript or vocabulary.is_sentence(text):
                tier = self.name or SPEECH
        collector.add(row.line, row.span, text, 1.0, row.recording, speaker, self.gender, tier)
