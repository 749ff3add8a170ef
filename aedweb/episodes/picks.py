"""Hot spots with people's edits on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aedweb.episodes.matching import best_pairs
from aedweb.episodes.models import HotSpotEdit
from detection.core.events import HotSpot, Span


@dataclass(frozen=True)
class Pick:
    """`spot` has the edited edges and words; `detected` is the detector's own, if it has one.

    `edit` is unsaved where nobody has touched the hot spot.
    """

    spot: HotSpot
    detected: HotSpot | None
    edit: HotSpotEdit

    @property
    def key(self) -> str:
        """Names the hot spot to the page, and stays the same through edits."""
        if self.edit.added:
            return f"added-{self.edit.pk}"
        return f"{self.edit.anchor_start:.3f}-{self.edit.anchor_end:.3f}"

    @property
    def title(self) -> str:
        return self.edit.title

    @property
    def starred(self) -> bool:
        return self.edit.starred


def apply_edits(
    detected: Sequence[HotSpot],
    edits: Sequence[HotSpotEdit],
    redraw: Callable[[HotSpotEdit, HotSpot | None], HotSpot],
) -> list[Pick]:
    """Best first. `redraw` builds the hot spot within an edit's edges."""
    anchors = [_anchor(spot) for spot in detected]
    matched = best_pairs(
        (overlap, index, edit)
        for edit in edits
        if not edit.added
        for index, overlap in enumerate(map(edit.anchor.overlap, anchors))
        if overlap
    )
    picks = [
        Pick(redraw(matched[index], spot), spot, matched[index])
        if index in matched
        else Pick(spot, spot, _blank_edit(spot))
        for index, spot in enumerate(detected)
    ]
    taken = set(matched.values())
    picks += [Pick(redraw(edit, None), None, edit) for edit in edits if edit not in taken]
    return sorted(picks, key=lambda pick: -pick.spot.score)


def _anchor(spot: HotSpot) -> Span:
    return Span(spot.reaction_start, spot.span.end)


def _blank_edit(spot: HotSpot) -> HotSpotEdit:
    anchor = _anchor(spot)
    return HotSpotEdit(
        anchor_start=anchor.start,
        anchor_end=anchor.end,
        start=spot.span.start,
        end=spot.span.end,
        score=spot.score,
    )
