"""Finds a sound's repeats in every recording, and labels them."""

from collections import defaultdict
from dataclasses import asdict

from django.db import transaction
from django.db.models import Q

from aedweb.analyses.models import Correction
from aedweb.analyses.rebuild import changing, locked
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.files import load_fingerprints
from aedweb.recordings.models import Recording
from aedweb.sounds.models import Repeat, SoundSearch
from detection.core.errors import DetectionError
from detection.core.events import Span

MOST_REPEATS = 100_000


def start_search(recording: Recording, span: Span) -> SoundSearch:
    """A sound that was sought before is sought again, and keeps its label and rejections."""
    with locked(recording):
        search, _ = SoundSearch.objects.get_or_create(
            recording=recording, start=span.start, end=span.end
        )
        search_again(search)
    return search


def search_again(search: SoundSearch) -> None:
    if not search.busy:
        _queue(search, find_sound, f"Find the repeats of {search}")


def set_label(search: SoundSearch, label: str) -> None:
    """Saves the repeats as events of the label. An empty one removes the events again."""
    search.label = label
    _queue(search, label_repeats, f"Label the repeats of {search}")


def restore(repeat: Repeat) -> None:
    """Takes back what was done to it in its episode, but for trims."""
    if (saved := repeat.correction) and saved.amendments.exists():
        with changing(repeat.recording):
            for step in saved.amendments.all():
                if step.label != saved.label:
                    step.delete()


@transaction.atomic
def _queue(search: SoundSearch, function: queue.JobFunction, title: str) -> None:
    after = [search.job] if search.job else []
    search.job = queue.enqueue(function, title, Lane.REPORT, after=after, search_id=search.pk)
    search.save(update_fields=["label", "job"])


def find_sound(run: Run, search_id: int) -> None:
    from detection.audio.decode import read_spans
    from detection.features.fingerprints import SoundQuery

    if not (search := SoundSearch.objects.filter(pk=search_id).first()):
        raise Superseded
    if not (place := search.example) or not place.recording:
        raise DetectionError("Every recording that held this sound has been deleted.")
    example = SoundQuery(next(read_spans(place.recording.original_path(), [place.span])))
    library = list(Recording.objects.values_list("pk", "folder", "duration"))
    repeats, unindexed = [], 0
    for pk, folder, duration in run.each("Searching", library):
        if (frames := load_fingerprints(folder)) is None:
            unindexed += 1
            continue
        for found in example.repeats_in(frames):
            span = Span(found.span.start, min(found.span.end, duration or found.span.end))
            fields = {"search": search, "recording_id": pk, **asdict(span)}
            repeats.append(Repeat(**fields, likeness=found.likeness))
        if len(repeats) > MOST_REPEATS:
            raise DetectionError(f"It has over {MOST_REPEATS:,} repeats. Select more of the sound.")
    with run.finishing():
        row = SoundSearch.objects.filter(pk=search_id)
        if row.update(searched=len(library) - unindexed, unindexed=unindexed):
            _add_new(search, repeats)


def _add_new(search: SoundSearch, repeats: list[Repeat]) -> None:
    known = defaultdict(list)
    for recording, *edges in search.repeats.values_list("recording", "start", "end"):
        known[recording].append(Span(*edges))
    present = set(Recording.objects.values_list("pk", flat=True))
    # A trim, or another example, has moved the edges of those that are known.
    unknown = (x for x in repeats if not any(map(x.span.coincides, known[x.recording_id])))
    new = [x for x in unknown if x.recording_id in present]
    Repeat.objects.bulk_create(new, batch_size=2000)


def label_repeats(run: Run, search_id: int) -> None:
    """Brings the corrections into line with the search, so it can be stopped and run again."""
    if not (search := SoundSearch.objects.filter(pk=search_id).first()):
        return
    unwanted = Q(rejected=True) if search.label else Q(pk__isnull=False)
    right = ~unwanted & Q(correction__added__label=search.label) | unwanted & Q(correction=None)
    wrong = search.repeats.exclude(pk__in=search.repeats.filter(right))
    recordings = Recording.objects.filter(pk__in=wrong.values("recording"))
    for recording in run.each("Labelling", recordings):
        with changing(recording), run.committing():
            for repeat in wrong.filter(recording=recording):
                _relabel(repeat, "" if repeat.rejected else search.label)


def _relabel(repeat: Repeat, label: str) -> None:
    if saved := repeat.correction:
        if not label:
            _unsave(repeat, saved.amendments.last() or saved, saved.label)
        saved.relabel(label)
    elif label:
        event = asdict(repeat.span) | {"label": label, "voice": None, "gender": ""}
        # Without an author, so that Undo in the episode takes back only what was done there.
        repeat.correction = Correction.objects.create(recording_id=repeat.recording_id, added=event)
        repeat.save(update_fields=["correction"])


def _unsave(repeat: Repeat, last: Correction, label: str) -> None:
    """A trim or a deletion in the episode still holds when the repeats are saved again."""
    row = Repeat.objects.filter(pk=repeat.pk)
    if last.added and last.label == label:
        row.update(start=last.added["start"], end=last.added["end"])
    else:
        row.update(rejected=True)
