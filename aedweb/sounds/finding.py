"""The search of every recording's fingerprints for one sound."""

from collections import defaultdict

from aedweb.analyses.rebuild import locked
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run, Superseded
from aedweb.sounds.models import Repeat, SoundSearch
from aedweb.recordings.fingerprints import load_fingerprints
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError
from detection.core.events import Span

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
    from detection.features.fingerprints import Example

    if not (search := SoundSearch.objects.filter(pk=search_id).first()):
        raise Superseded
    example = Example(next(read_spans(search.recording.original_path(), [search.span])))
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
