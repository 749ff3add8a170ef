"""A library of 80-minute talk shows, in ten shows, each episode with its own rows."""

from django.conf import settings
from django.db import connection, transaction
from django.forms import model_to_dict

from aedweb.analyses.models import Analysis, Event
from aedweb.recordings import files
from aedweb.recordings.models import Recording, Show
from benchmarks.talk_shows import add_copies, add_episode

SECONDS = 4800
SHOWS = 10
_COLUMNS = 'start, "end", label, score, speaker, gender, correction'


def fill_library(count: int) -> dict[str, list[int]]:
    """Returns the ids of the recordings and shows."""
    original = add_episode(SECONDS)
    _halve_events(original)
    add_copies(original, count - 1).delete()
    Analysis.objects.update(events_from=original.events_from)
    _link_files(original)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO analyses_event (analysis_id, {_COLUMNS}) "
            f"SELECT copy.id, {_COLUMNS} FROM analyses_analysis copy CROSS JOIN analyses_event "
            "WHERE analysis_id = %s AND copy.id != analysis_id",
            [original.pk],
        )
    recordings = list(Recording.objects.values_list("pk", flat=True))
    shows = [Show.objects.create(name=f"Show {number}").pk for number in range(SHOWS)]
    for number, show in enumerate(shows):
        Recording.objects.filter(pk__in=recordings[number::SHOWS]).update(show=show)
    print(f"{len(recordings):,} recordings, {Event.objects.count():,} events")
    return {"recording": recordings, "show": shows}


@transaction.atomic
def _link_files(original: Analysis) -> None:
    """Each episode gets files under its own names, so that no cache serves one for another."""
    for copy in Analysis.objects.exclude(pk=original.pk).select_related("recording"):
        recording, draft = copy.recording, settings.SCRATCH_DIR / "link"
        draft.hardlink_to(original.evidence.path)
        copy.evidence = files.keep(draft, recording, copy.evidence_name)
        draft.hardlink_to(original.recording.peaks.path)
        recording.peaks = files.keep(draft, recording, "peaks.npz")
        copy.save()
        recording.save()


def _halve_events(analysis: Analysis) -> None:
    """Real talk breaks up more than the made-up kind; this gives about 2,000 events."""
    halves = []
    for event in analysis.events.all():
        middle, columns = (event.start + event.end) / 2, model_to_dict(event, Event.COLUMNS)
        halves += [Event(analysis=analysis, **columns | {x: middle}) for x in ("start", "end")]
    analysis.events.all().delete()
    Event.objects.bulk_create(halves)
