"""The labels that the site already has, whose spellings any new one joins."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.db.models.fields.json import KT

from aedweb.analyses.models import Correction
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from aedweb.truth.models import GroundTruth
from detection.core.events import LABELS
from detection.core.labels import Spellings


def spellings_in_use(
    recording: Recording | None = None, *, ignoring: Iterable[int] = ()
) -> Spellings:
    """Where the site has two of one label, the `recording`'s own wins.

    `ignoring` has the ids of corrections that are about to be relabelled.
    """
    truths = GroundTruth.objects.all()
    corrections = Correction.objects.exclude(pk__in=ignoring).exclude(amends__in=ignoring)
    own = []
    if recording and recording.pk:
        own = _used(truths.filter(recording=recording), corrections.filter(recording=recording))
    learned = (label for detector in Detector.objects.available() for label in detector.labels)
    return Spellings([*LABELS, *own, *learned, *_used(truths, corrections)])


def _used(truths: QuerySet[GroundTruth], corrections: QuerySet[Correction]) -> list[str]:
    covered = truths.order_by().values_list("labels", flat=True).distinct()
    added = corrections.order_by().values_list(KT("added__label"), flat=True).distinct()
    return [*sorted({x for labels in covered for x in labels}), *sorted(filter(None, added))]
