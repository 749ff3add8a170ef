"""A recording's words with people's corrections replayed over them."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

from aedweb.analyses.models import WordEdit
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript, transcript_version
from detection.core.events import Span, Word
from detection.core.transcript import Transcript
from detection.speech.corrections import replace_word


def corrected_transcript(recording: Recording) -> Transcript:
    edits = tuple(recording.word_edits.values_list("pk", flat=True))
    if not edits:
        return load_transcript(recording)
    return _corrected(recording, (recording.folder, *transcript_version(recording)), edits)


@lru_cache(maxsize=2)
def _corrected(recording: Recording, version: tuple, edits: tuple[int, ...]) -> Transcript:
    """Edits are only ever added or deleted, so their ids say what they are."""
    transcript = load_transcript(recording)
    words = list(transcript.words)
    for edit in recording.word_edits.all():
        if edit.old:
            _replace(words, edit)
        else:
            _overwrite(words, edit)
    words.sort(key=lambda word: word.span.start)
    return replace(transcript, words=tuple(words))


def _replace(words: list[Word], edit: WordEdit) -> None:
    places = {id(word): index for index, word in enumerate(words)}
    for before, after in reversed(replace_word(words, edit.old, edit.new)):
        first = places[id(before[0])]
        words[first : first + len(before)] = after


def _overwrite(words: list[Word], edit: WordEdit) -> None:
    """By their middles, since words that are heard again have slightly other edges."""
    first, end = (bisect_left(words, time, key=_middle) for time in edit.span or ())
    words[first:end] = [Word(Span(*word[:2]), word[2]) for word in edit.words]


def _middle(word: Word) -> float:
    return word.span.middle
