"""A show's episodes in figures, with people's edits, from stored totals alone."""

from dataclasses import dataclass

from aedweb.analyses.models import Analysis
from aedweb.episodes.listing import refresh_listings
from aedweb.episodes.models import EditState
from aedweb.recordings.models import Show
from detection.core.events import MUSIC, REACTIONS, SPEECH


@dataclass(frozen=True)
class Summary:
    """`totals` is empty until the episode has been analysed."""

    pk: int
    title: str
    duration: float | None
    totals: dict[str, float]
    hot_spot_count: int

    @property
    def speech(self) -> float:
        return self.totals.get(SPEECH, 0)

    @property
    def music(self) -> float:
        return self.totals.get(MUSIC, 0)

    @property
    def reactions(self) -> float:
        return sum(self.totals.get(label, 0) for label in REACTIONS)


def summaries(show: Show) -> list[Summary]:
    """In the order in which the episodes were added."""
    refresh_listings()
    results = {
        pk: (totals, count)
        for rows in (Analysis.objects.current(), EditState.objects.all())
        for pk, totals, count in rows.filter(recording__show=show).values_list(
            "recording_id", "totals", "hot_spot_count"
        )
    }
    episodes = show.recordings.order_by("id").values_list("pk", "title", "duration")
    return [
        Summary(pk, title, duration, *results.get(pk, ({}, 0))) for pk, title, duration in episodes
    ]
