"""Edits of the transcript: its words, its chapters, and clips that are made by selecting text.

Any edit of the chapters keeps all their starts, until they are reset.
"""

from bisect import bisect_right
from itertools import accumulate

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.corrections import corrected_transcript
from aedweb.analyses.models import Chapter, Sentence
from aedweb.common.forms import TITLE_LENGTH, LineField
from aedweb.episodes.changes.base import ID, change, require
from aedweb.episodes.changes.clips import add_clip
from aedweb.episodes.episode import Episode
from detection.core.events import Span, Word, clock, merge_spans
from detection.interpret.talk import BREATH_AFTER, BREATH_BEFORE
from detection.speech import corrections
from detection.speech.lexicon import ends_sentence
from detection.speech.sentences import capitalised, stopped

LONGEST_SENTENCE = 2000
LONGEST_PHRASE = 200
_OFFSET = forms.IntegerField(min_value=0)
SHORTEST_CHAPTER = 1.0


@change(sentence=ID, text=forms.CharField(required=False, max_length=LONGEST_SENTENCE))
def correct_sentence(episode: Episode, user: User, sentence: int, text: str = "") -> None:
    """An empty text removes the sentence."""
    row = _sentence(episode, sentence)
    if text[-1:].isalnum() and ends_sentence(mark := row.text[-1]):
        # Typed without its last mark, it would run on into the next sentence.
        text += mark
    words = corrections.correct(row.timed_words, text, episode.room_around(row.span))
    _overwrite(episode, user, words, row.span)


@change(start=forms.FloatField(), text=LineField(max_length=LONGEST_SENTENCE))
def fill_gap(episode: Episode, user: User, start: float, text: str) -> None:
    """The text is a sentence of its own. A few words leave the rest of a long gap open."""
    if not (gap := next((x for x in episode.wordless() if x.start == start), None)):
        raise ValidationError("That gap has just changed. Look at it again.")
    text = capitalised(text)
    words = corrections.correct([], text if ends_sentence(text) else stopped(text), gap)
    _overwrite(episode, user, words)


@change(
    old=LineField(max_length=LONGEST_PHRASE, label="Replace"),
    new=LineField(max_length=LONGEST_PHRASE, required=False, label="With"),
)
def replace_word(episode: Episode, user: User, old: str, new: str = "") -> None:
    """Also in the words that are still to be transcribed."""
    if not corrections.replace_word(corrected_transcript(episode.recording).words, old, new):
        raise ValidationError(f"The transcript has no “{old}” to replace.")
    episode.recording.word_edits.create(author=user, old=old, new=new)


@change()
def undo_words(episode: Episode, user: User) -> None:
    step = episode.last_step("word_edits", user)
    require(step, "You have no correction of the words to undo.").delete()


@change(first=ID, first_offset=_OFFSET, last=ID, last_offset=_OFFSET)
def clip_words(episode: Episode, user: User, **chosen: int) -> None:
    """From a character of the `first` sentence to one of the `last`, widened to whole words."""
    first = _word_at(_sentence(episode, chosen["first"]), chosen["first_offset"])
    last = _word_at(_sentence(episode, chosen["last"]), chosen["last_offset"] - 1)
    if last.span.end <= first.span.start:
        raise ValidationError("Select some words first.")
    add_clip(episode.recording, _with_breaths(episode, Span(first.span.start, last.span.end)))


def _overwrite(episode: Episode, user: User, words: list[Word], *said: Span) -> None:
    (span,) = merge_spans([*said, *(word.span for word in words)], gap=episode.duration)
    rows = [[word.span.start, word.span.end, word.text] for word in words]
    episode.recording.word_edits.create(author=user, span=[span.start, span.end], words=rows)


def _sentence(episode: Episode, pk: int) -> Sentence:
    sentence = episode.recording.sentences.filter(pk=pk).first()
    return require(sentence, "That sentence has just changed. Look at it again.")


def _word_at(sentence: Sentence, offset: int) -> Word:
    words = sentence.timed_words
    leading = len(words[0].text) - len(words[0].text.lstrip())
    ends = list(accumulate(len(word.text) for word in words))
    return words[min(bisect_right(ends, offset + leading), len(words) - 1)]


def _with_breaths(episode: Episode, span: Span) -> Span:
    """Word times are a little tight, so a clip takes some of the pauses around them."""
    start, end = max(0, span.start - BREATH_BEFORE), min(episode.duration, span.end + BREATH_AFTER)
    for sentence in episode.recording.sentences.filter(start__lt=end, end__gt=start):
        for word in sentence.timed_words:
            if word.span.middle < span.start:
                start = min(max(start, word.span.end), span.start)
            elif word.span.middle > span.end:
                end = max(min(end, word.span.start), span.end)
    return Span(round(start, 3), round(end, 3))


@change(start=forms.FloatField(min_value=0))
def add_chapter(episode: Episode, user: User, start: float) -> None:
    start = _free_start(episode, start)
    episode.recording.chapters.create(start=start, end=start)
    episode.recording.chapters.update(pinned=True)


@change(key=ID, title=LineField(required=False, max_length=TITLE_LENGTH))
def name_chapter(episode: Episode, user: User, key: int, title: str = "") -> None:
    """An empty title brings back the draft."""
    chapter = _chapter(episode, key)
    chapter.title, chapter.titled = title, bool(title)
    chapter.save()


@change(start=forms.FloatField(min_value=0), key=ID)
def move_chapter(episode: Episode, user: User, key: int, start: float) -> None:
    chapter = _not_first(_chapter(episode, key))
    # A publisher's title belongs to its start, and must move with it.
    chapter.titled |= bool(dict(episode.recording.given_chapters).get(chapter.start))
    chapter.start = _free_start(episode, start, chapter)
    chapter.save()


@change(key=ID)
def remove_chapter(episode: Episode, user: User, key: int) -> None:
    """Its time goes to the one before."""
    _not_first(_chapter(episode, key)).delete()


@change()
def reset_chapters(episode: Episode, user: User) -> None:
    episode.recording.chapters.update(pinned=False, titled=False, title="")


def _chapter(episode: Episode, key: int) -> Chapter:
    episode.recording.chapters.update(pinned=True)
    chapter = episode.recording.chapters.filter(pk=key).first()
    return require(chapter, "That chapter is no longer there.")


def _free_start(episode: Episode, start: float, moved: Chapter | None = None) -> float:
    if (start := round(start, 3)) > episode.duration - SHORTEST_CHAPTER:
        raise ValidationError(f"The recording ends at {clock(episode.duration, 1)}.")
    for other in episode.chapters:
        if other != moved and abs(other.start - start) < SHORTEST_CHAPTER:
            raise ValidationError(f"A chapter already starts at {clock(other.start)}.")
    return start


def _not_first(chapter: Chapter) -> Chapter:
    if not chapter.start:
        raise ValidationError("The first chapter always starts at the beginning.")
    return chapter
