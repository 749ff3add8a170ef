"""What is done to many recordings of the Library at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from aedweb.analyses.actions import delete_recording, move_to_show, reanalyse
from aedweb.analyses.transcription import request_transcript
from aedweb.common.forms import ids_in
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.library.listing import STATES, matching
from aedweb.recordings.models import Recording, show_named
from aedweb.totals.figures import Totals
from aedweb.totals.files import download_log

# More than a page of them would hold up the request, and are left to a job.
MOST_AT_ONCE = 25


class Action(NamedTuple):
    """It applies to the recordings that are `fit`. `done` and `doing` start a message."""

    apply: Callable[[Recording, Detector | None], object]
    done: str
    doing: str
    fit: Q = Q()
    unfit: str = "no longer there"


_ANALYSIS = ("Queued an analysis of", "Queueing an analysis of")
_TRANSCRIPT = ("Queued a transcript of", "Queueing a transcript of")
ACTIONS = {
    "reanalyse": Action(lambda row, detector: reanalyse(row, detector, bulk=True), *_ANALYSIS),
    # With today's version of each one's own detector.
    "renew": Action(
        lambda row, _: reanalyse(row, row.analyses.current().get().detector, bulk=True),
        *_ANALYSIS,
        STATES["outdated"],
    ),
    "transcribe": Action(
        lambda row, _: request_transcript(row, bulk=True),
        *_TRANSCRIPT,
        Q(summary__transcribed=False),
        "transcribed already or not analysed yet",
    ),
    # Only for as long as each one's show wants it.
    "catch_up": Action(
        lambda row, _: request_transcript(row, automatic=True),
        *_TRANSCRIPT,
        STATES["transcribable"],
    ),
    "delete": Action(lambda row, _: delete_recording(row), "Deleted", "Deleting"),
}


def music_log(request: HttpRequest, format: str) -> Any:
    """Of the ticked recordings, or of those that the Library or Totals has filtered."""
    ticked = ids_in(request.POST.get("recordings", "").split())
    ids = ticked if request.method == "POST" else matching(request.GET)
    return download_log(request, Totals(request.GET).recordings().filter(pk__in=ids), format)


@transaction.atomic
def move(ids: Sequence[int], show_name: str) -> str:
    show = show_named(show_name)
    moved = _counted(move_to_show(Recording.objects.filter(pk__in=ids), show))
    return f"Moved {moved} to {show}." if show else f"Moved {moved} out of any show."


def act_on(ids: Sequence[int], name: str, detector: Detector | None = None) -> str:
    """Returns what to tell the user, as `act_later` does."""
    if len(ids) > MOST_AT_ONCE:
        return act_later(ids, name, detector)
    action = ACTIONS[name]
    done = sum(_apply(action, pk, detector) for pk in ids)
    rest = f" Left out {len(ids) - done}: {action.unfit}." if done < len(ids) else ""
    return f"{action.done} {_counted(done)}.{rest}"


def act_later(ids: Sequence[int], name: str, detector: Detector | None = None) -> str:
    title = f"{ACTIONS[name].doing} {_counted(len(ids))}"
    chosen = detector and detector.pk
    enqueue(act_on_many, title, Lane.LONG, ids=list(ids), action=name, detector_id=chosen)
    return f"{title} in the background."


def is_under_way(name: str) -> bool:
    return Job.objects.filter(name="act_on_many", arguments__action=name, state__in=ACTIVE).exists()


def act_on_many(run: Run, ids: list[int], action: str, detector_id: int | None) -> None:
    detector = Detector.objects.get(pk=detector_id) if detector_id else None
    for pk in run.each(ACTIONS[action].doing.split()[0], ids):
        _apply(ACTIONS[action], pk, detector)


@transaction.atomic
def _apply(action: Action, pk: int, detector: Detector | None) -> bool:
    recording = Recording.objects.locked().filter(pk=pk).first()
    if not (recording and Recording.objects.filter(action.fit, pk=pk).exists()):
        return False
    action.apply(recording, detector)
    return True


def _counted(count: int) -> str:
    return f"{count:,} recording{pluralize(count)}"
