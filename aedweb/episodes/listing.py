"""Keeps edited episodes' hot spots and totals in tables, so that library-wide pages are SQL."""

from django.db import transaction
from django.db.models import F

from aedweb.analyses.models import Analysis
from aedweb.analyses.summary import totals
from aedweb.episodes.episode import Episode
from aedweb.episodes.models import EditState, ListedHotSpot
from aedweb.recordings.models import Recording


def store_listing(episode: Episode) -> None:
    """The caller holds the recording's lock."""
    recording = episode.recording
    recording.listed_hot_spots.all().delete()
    ListedHotSpot.objects.bulk_create(
        ListedHotSpot(
            recording=recording,
            start=pick.spot.span.start,
            end=pick.spot.span.end,
            score=pick.spot.score,
            text=pick.spot.text,
            speaker=pick.spot.speaker,
            reaction_labels=" ".join(sorted({event.label for event in pick.spot.reactions})),
            title=pick.title,
            starred=pick.starred,
        )
        for pick in episode.hot_spots
    )
    EditState.objects.filter(recording=recording).update(
        analysis_revision=episode.analysis.revision,
        totals=totals(episode.events) if episode.corrections else episode.analysis.totals,
        hot_spot_count=len(episode.hot_spots),
    )


def refresh_listings() -> None:
    """Catch up with episodes that have been analysed or transcribed since their last edit."""
    stale = (
        Analysis.objects.current()
        .filter(recording__edit_state__isnull=False)
        .exclude(revision=F("recording__edit_state__analysis_revision"))
    )
    for recording_id in list(stale.values_list("recording_id", flat=True)):
        with transaction.atomic():
            recording = Recording.objects.select_for_update().filter(pk=recording_id).first()
            if recording and (episode := Episode.of(recording)):
                store_listing(episode)
