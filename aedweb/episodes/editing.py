"""The one way to change an episode, and only for someone who has seen its latest state."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import F

from aedweb.analyses.models import Analysis
from aedweb.episodes.episode import Episode
from aedweb.episodes.listing import store_listing
from aedweb.episodes.models import EditState
from aedweb.recordings.models import Recording


class StaleEdit(Exception):
    """The episode has changed since its editor last saw it."""


def revision_of(analysis: Analysis) -> str:
    """Changes with every edit, and whenever the events, hot spots or words do."""
    state = EditState.objects.filter(recording=analysis.recording_id)
    return f"{analysis.revision}.{state.values_list('revision', flat=True).first() or 0}"


def locked(recording: Recording, seen: str) -> Episode:
    """The episode at revision `seen`, which nobody else can change until the transaction ends."""
    recording = Recording.objects.select_for_update().get(pk=recording.pk)
    analysis = recording.analyses.current().select_for_update().first()
    if analysis is None or revision_of(analysis) != seen:
        raise StaleEdit
    return Episode(analysis)


@transaction.atomic
def edit(recording: Recording, seen: str, change: Callable[[Episode], None]) -> tuple[Episode, str]:
    """Apply `change`, and return the episode as it then is, with its revision."""
    change(locked(recording, seen))
    EditState.objects.get_or_create(recording=recording)
    EditState.objects.filter(recording=recording).update(revision=F("revision") + 1)
    edited = Episode(recording.analyses.current().get())
    store_listing(edited)
    return edited, revision_of(edited.analysis)
