"""What is done to many recordings of the Library at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.db import transaction

from aedweb.analyses import actions
from aedweb.analyses.removal import delete_recording
from aedweb.analyses.transcribing import is_transcribed, request_transcript
from aedweb.detectors.models import Detector
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording, show_named

# More than a page of them would hold up the request, and are left to a job.
MOST_AT_ONCE = 25


class Action(NamedTuple):
    """`apply` says whether there was anything to do. `done` and `doing` start a message."""

    apply: Callable[[Recording, Detector | None], bool]
    done: str
    doing: str
    needless: str = "no longer there"


def _reanalyse(recording: Recording, detector: Detector | None) -> bool:
    actions.reanalyse(recording, detector, bulk=True)
    return True


def _transcribe(recording: Recording, detector: Detector | None) -> bool:
    if wanted := recording.analyses.current().exists() and not is_transcribed(recording):
        request_transcript(recording, bulk=True)
    return wanted


def _delete(recording: Recording, detector: Detector | None) -> bool:
    delete_recording(recording)
    return True


ACTIONS = {
    "reanalyse": Action(_reanalyse, "Queued an analysis of", "Queueing an analysis of"),
    "transcribe": Action(
        _transcribe,
        "Queued a transcript of",
        "Queueing a transcript of",
        "transcribed already or not analysed yet",
    ),
    "delete": Action(_delete, "Deleted", "Deleting"),
}


@transaction.atomic
def move(ids: Sequence[int], show_name: str) -> str:
    show = show_named(show_name)
    moved = counted(Recording.objects.filter(pk__in=ids).update(show=show))
    return f"Moved {moved} to {show}." if show else f"Moved {moved} out of any show."


def act_on(ids: Sequence[int], name: str, detector: Detector | None = None) -> str:
    """Returns what to tell the user."""
    action = ACTIONS[name]
    if len(ids) > MOST_AT_ONCE:
        title = f"{action.doing} {counted(len(ids))}"
        queue.enqueue(
            act_on_many,
            title=title,
            lane=Lane.LONG,
            ids=list(ids),
            action=name,
            detector_id=detector.pk if detector else None,
        )
        return f"{title} in the background."
    done = sum(_apply(action, pk, detector) for pk in ids)
    rest = f" Left out {len(ids) - done}: {action.needless}." if done < len(ids) else ""
    return f"{action.done} {counted(done)}.{rest}"


def act_on_many(run: Run, ids: list[int], action: str, detector_id: int | None) -> None:
    detector = Detector.objects.get(pk=detector_id) if detector_id else None
    for done, pk in enumerate(ids):
        run.progress(ACTIONS[action].doing.split()[0])(done / len(ids))
        _apply(ACTIONS[action], pk, detector)


def counted(count: int) -> str:
    return f"{count:,} recording{'' if count == 1 else 's'}"


def _apply(action: Action, pk: int, detector: Detector | None) -> bool:
    recording = Recording.objects.filter(pk=pk).first()
    return recording is not None and action.apply(recording, detector)
