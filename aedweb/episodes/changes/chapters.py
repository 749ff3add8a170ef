"""Any edit of the chapters keeps all their starts, until they are reset."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import Chapter
from aedweb.common.forms import TITLE_LENGTH, LineField
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode
from detection.core.clock import clock

SHORTEST_SECONDS = 1.0


class _ChapterChange(Change):
    key = forms.IntegerField()

    def chapter_in(self, episode: Episode) -> Chapter:
        episode.recording.chapters.update(pinned=True)
        if chapter := episode.recording.chapters.filter(pk=self.cleaned_data["key"]).first():
            return chapter
        raise ValidationError("That chapter is no longer there.")


class _NewStart(Change):
    start = forms.FloatField(min_value=0)

    def start_in(self, episode: Episode, moved: Chapter | None = None) -> float:
        start = round(self.cleaned_data["start"], 3)
        if start > episode.duration - SHORTEST_SECONDS:
            raise ValidationError(f"The recording ends at {clock(episode.duration, 1)}.")
        for other in episode.chapters:
            if other != moved and abs(other.start - start) < SHORTEST_SECONDS:
                raise ValidationError(f"A chapter already starts at {clock(other.start)}.")
        return start


class AddChapter(_NewStart):
    def apply(self, episode: Episode, user: User) -> None:
        start, chapters = self.start_in(episode), episode.recording.chapters
        chapters.create(start=start, end=start)
        chapters.update(pinned=True)


class NameChapter(_ChapterChange):
    """An empty title brings back the draft."""

    title = LineField(required=False, max_length=TITLE_LENGTH)

    def apply(self, episode: Episode, user: User) -> None:
        chapter = self.chapter_in(episode)
        chapter.title = self.cleaned_data["title"]
        chapter.titled = bool(chapter.title)
        chapter.save()


class MoveChapter(_ChapterChange, _NewStart):
    def apply(self, episode: Episode, user: User) -> None:
        chapter = _not_first(self.chapter_in(episode))
        chapter.start = self.start_in(episode, chapter)
        chapter.save()


class RemoveChapter(_ChapterChange):
    """Its time goes to the one before."""

    def apply(self, episode: Episode, user: User) -> None:
        _not_first(self.chapter_in(episode)).delete()


class ResetChapters(Change):
    def apply(self, episode: Episode, user: User) -> None:
        episode.recording.chapters.update(pinned=False, titled=False, title="")


def _not_first(chapter: Chapter) -> Chapter:
    if not chapter.start:
        raise ValidationError("The first chapter always starts at the beginning.")
    return chapter
