"""Makes a search's repeats events of a label, as corrections, and takes them back."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from aedweb.analyses.models import Correction
from aedweb.analyses.rebuild import changing
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run
from aedweb.sounds.models import Repeat, SoundSearch
from aedweb.recordings.models import Recording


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
