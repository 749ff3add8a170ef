"""The one way to change an episode, and only for someone who has seen its latest state."""

from collections.abc import Callable

from aedweb.analyses.rebuild import changing
from aedweb.analyses.transcribing import request_hot_spot_words
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording


class StaleEdit(Exception):
    """The episode has changed since its editor last saw it."""


def locked(recording: Recording, seen: str) -> Episode:
    """The episode at revision `seen`, which nobody else can change until the transaction ends."""
    list(Recording.objects.locked().filter(pk=recording.pk))
    episode = Episode.of(recording)
    if episode is None or str(episode.summary.revision) != seen:
        raise StaleEdit
    return episode


def edit(recording: Recording, seen: str, change: Callable[[Episode], None]) -> None:
    with changing(recording):
        change(locked(recording, seen))
    request_hot_spot_words(recording)
