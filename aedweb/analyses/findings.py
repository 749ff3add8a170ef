"""Stores what the evidence means under the rules."""

from collections.abc import Sequence

from django.db import transaction

from aedweb.analyses import summary
from aedweb.analyses.models import Analysis, Event, HotSpot
from detection.core import events as found
from detection.core.rules import Rules


def lock(analysis_id: int) -> Analysis:
    """The row as it is now; other writers wait until this transaction ends."""
    return Analysis.objects.select_for_update().get(pk=analysis_id)


@transaction.atomic
def store_findings(
    analysis: Analysis,
    rules: Rules,
    events: Sequence[found.Event],
    hot_spots: Sequence[found.HotSpot],
) -> None:
    """Replace the events and hot spots, and save the analysis."""
    analysis.events.all().delete()
    analysis.hot_spots.all().delete()
    Event.objects.bulk_create(
        (
            Event(
                analysis_id=analysis.pk,
                start=event.span.start,
                end=event.span.end,
                label=event.label,
                score=event.score,
                speaker=event.speaker,
                gender=event.gender,
            )
            for event in events
        ),
        batch_size=2000,
    )
    HotSpot.objects.bulk_create(
        HotSpot.from_hot_spot(analysis, rank, spot) for rank, spot in enumerate(hot_spots, start=1)
    )
    analysis.rules_json = rules.to_json()
    analysis.totals = summary.totals(events)
    analysis.strip = summary.strip(events, analysis.recording.duration or 0)
    analysis.hot_spot_count = len(hot_spots)
    analysis.revision += 1
    analysis.save()
