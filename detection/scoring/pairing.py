"""Which of a system's tracks belongs to which of the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from detection.annotations.recordings import namesakes
from detection.core.errors import AnnotationError
from detection.scoring.tracks import Track, Tracks
from detection.scoring.wording import some

Missing = Literal["skip", "miss"]


@dataclass
class Pairing:
    """`partners` has the detections of each track of the reference that is to be scored."""

    partners: dict[Track, Track]
    without_detections: list[str]
    without_truth: list[str]
    warnings: list[str]


def pair_up(truth: Tracks, found: Tracks, missing: Missing | None = None) -> Pairing:
    """`missing` says what becomes of a recording without output; see `evaluate`."""
    partners = partners_by_name(truth.tracks, found.tracks)
    warnings = []
    if not partners and all(x.is_single and len(x.tracks) == 1 for x in (truth, found)):
        partners = {truth.tracks[0]: found.tracks[0]}
        if truth.tracks[0].stated and found.tracks[0].stated:
            names = _names(truth.tracks + found.tracks)
            warnings.append(f"The files name different recordings: {names}.")
    is_nameless = found.is_single and not found.tracks[0].stated
    if found.tracks and not partners and not (is_nameless and not found.tracks[0].events):
        raise AnnotationError(
            f"No recording has the same name on both sides. The truth has {_names(truth.tracks)};"
            f" the detections have {_names(found.tracks)}. Rename them, or pick one with"
            " --recording."
        )
    paired = set(partners.values())
    extra = [one.name for one in found.tracks if one not in paired and one.events]
    # A file that names no recording speaks of one, and says nothing about the others.
    absent = [] if is_nameless and partners else [x for x in truth.tracks if x not in partners]
    if absent and (missing or ("miss" if found.is_single else "skip")) == "miss":
        partners |= {one: Track(one.name, []) for one in absent}
        warnings.append(f"No detections, so counted as missed: {_names(absent)}.")
    elif absent:
        warnings.append(f"No output, so not scored: {_names(absent)}.")
    if extra:
        warnings.append(f"No truth, so not scored: {some(extra)}.")
    return Pairing(partners, [one.name for one in absent], extra, warnings)


def only_recording(name: str, side: Tracks) -> Tracks:
    wanted = Track(name, [], name)
    partners = partners_by_name([wanted], side.tracks)
    if not partners and len(side.tracks) > 1:
        raise AnnotationError(f"There is no recording “{name}” among {_names(side.tracks)}.")
    chosen = partners.get(wanted, side.tracks[0])
    return replace(side, tracks=[replace(chosen, name=name, stated="")])


def partners_by_name(these: Sequence[Track], those: Sequence[Track]) -> dict[Track, Track]:
    groups = namesakes(*({x: (x.name, x.stated) for x in side} for side in (these, those)))
    return {single(left): single(right) for left, right in groups}


def single(tracks: list[Track]) -> Track:
    if len(tracks) > 1:
        places = " and ".join(f"“{track.name}” in {track.origin}" for track in tracks[:2])
        raise AnnotationError(f"One name stands for both {places}. Remove or rename one.")
    return tracks[0]


def _names(tracks: Sequence[Track]) -> str:
    return some([track.name for track in tracks])
