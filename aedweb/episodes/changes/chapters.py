"""Any edit of the chapters keeps all their starts, until they are reset."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import Chapter
from aedweb.common.forms import TITLE_LENGTH, LineField
from aedweb.episodes.changes.base import ID, change
from aedweb.episodes.episode import Episode
from detection.core.clock import clock

SHORTEST_SECONDS = 1.0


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
    if chapter := episode.recording.chapters.filter(pk=key).first():
        return chapter
    raise ValidationError("That chapter is no longer there.")


def _free_start(episode: Episode, start: float, moved: Chapter | None = None) -> float:
    if (start := round(start, 3)) > episode.duration - SHORTEST_SECONDS:
        raise ValidationError(f"The recording ends at {clock(episode.duration, 1)}.")
    for other in episode.chapters:
        if other != moved and abs(other.start - start) < SHORTEST_SECONDS:
            raise ValidationError(f"A chapter already starts at {clock(other.start)}.")
    return start


def _not_first(chapter: Chapter) -> Chapter:
    if not chapter.start:
        raise ValidationError("The first chapter always starts at the beginning.")
    return chapter
