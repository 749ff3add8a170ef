"""A show's episodes in figures, with people's edits, from stored totals alone."""

from dataclasses import dataclass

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
    columns = ("pk", "title", "duration", "summary__totals", "summary__hot_spot_count")
    rows = show.recordings.order_by("id").values_list(*columns)
    return [Summary(*row[:3], row[3] or {}, row[4] or 0) for row in rows]
