"""Finds a sound's repeats in every recording, and labels them."""

from collections import defaultdict

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from aedweb.analyses.models import Correction
from aedweb.analyses.rebuild import changing, locked
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.fingerprints import load_fingerprints
from aedweb.recordings.models import Recording
from aedweb.sounds.models import Repeat, SoundSearch
from detection.core.errors import DetectionError
from detection.core.events import Span

# The search of every recording's fingerprints for one sound.

MOST_REPEATS = 100_000


def start_search(recording: Recording, span: Span) -> SoundSearch:
    """A sound that was sought before is sought again, and keeps its label and rejections."""
    with locked(recording):
        search, _ = SoundSearch.objects.get_or_create(
            recording=recording, start=span.start, end=span.end
        )
        if not search.busy:
            title = f"Find a sound of {recording}"
            search.job = queue.enqueue(
                find_sound, title=title, lane=Lane.REPORT, search_id=search.pk
            )
            search.save(update_fields=["job"])
    return search


def find_sound(run: Run, search_id: int) -> None:
    from detection.audio.decode import read_spans
    from detection.features.fingerprints import SoundQuery

    if not (search := SoundSearch.objects.filter(pk=search_id).first()):
        raise Superseded
    example = SoundQuery(next(read_spans(search.recording.original_path(), [search.span])))
    library = list(Recording.objects.values_list("pk", "folder", "duration"))
    repeats, unindexed, progress = [], 0, run.progress("Searching")
    for done, (pk, folder, duration) in enumerate(library):
        progress(done / len(library))
        if (frames := load_fingerprints(folder)) is None:
            unindexed += 1
            continue
        repeats += [
            Repeat(
                search=search,
                recording_id=pk,
                start=found.span.start,
                end=min(found.span.end, duration or found.span.end),
                likeness=found.likeness,
            )
            for found in example.repeats_in(frames)
        ]
        if len(repeats) > MOST_REPEATS:
            raise DetectionError(
                f"This sound has over {MOST_REPEATS:,} repeats. Select more of it."
            )
    with run.finishing():
        row = SoundSearch.objects.filter(pk=search_id)
        if row.update(searched=len(library) - unindexed, unindexed=unindexed):
            _add_new(search, repeats)


def _add_new(search: SoundSearch, repeats: list[Repeat]) -> None:
    known = defaultdict(set)
    for recording, start in search.repeats.values_list("recording", "start"):
        known[recording].add(start)
    present = set(Recording.objects.values_list("pk", flat=True))
    new = [x for x in repeats if x.recording_id in present and x.start not in known[x.recording_id]]
    Repeat.objects.bulk_create(new, batch_size=2000)


# Makes a search's repeats events of a label, as corrections, and takes them back.


@transaction.atomic
def set_label(search: SoundSearch, label: str, user: User) -> None:
    """An empty label removes the events again."""
    search.label, search.labelled_by = label, user
    search.job = queue.enqueue(
        label_repeats,
        title=f"Label the repeats of {search}",
        lane=Lane.REPORT,
        after=[search.job] if search.job else [],
        search_id=search.pk,
    )
    search.save(update_fields=["label", "labelled_by", "job"])


def label_repeats(run: Run, search_id: int) -> None:
    """Brings the corrections into line with the search, so it can be stopped and run again."""
    if not (search := SoundSearch.objects.filter(pk=search_id).first()):
        return
    unwanted = Q(rejected=True) if search.label else Q(pk__isnull=False)
    right = ~unwanted & Q(correction__added__label=search.label) | unwanted & Q(correction=None)
    wrong = search.repeats.exclude(pk__in=search.repeats.filter(right))
    recordings = list(Recording.objects.filter(pk__in=wrong.values("recording")))
    for done, recording in enumerate(recordings):
        run.progress("Labelling")(done / len(recordings))
        with changing(recording), run.committing():
            for repeat in wrong.filter(recording=recording):
                _relabel(repeat, search)


def _relabel(repeat: Repeat, search: SoundSearch) -> None:
    Correction.objects.filter(pk=repeat.correction_id or 0).delete()
    if search.label and not repeat.rejected:
        span = {"start": repeat.start, "end": repeat.end}
        repeat.correction = Correction.objects.create(
            recording_id=repeat.recording_id,
            author=search.labelled_by,
            added={**span, "label": search.label, "voice": None, "gender": ""},
        )
        repeat.save(update_fields=["correction"])
