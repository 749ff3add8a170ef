"""Every way of scoring at once, for one recording or pooled over many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from detection.core.events import LABELS
from detection.evaluation.comparison import Comparison, Json, Tally, add_up
from detection.evaluation.event_based import score_collar, score_overlap
from detection.evaluation.time_based import (
    COLLAR,
    SpeakerCounts,
    TimeCounts,
    score_frames,
    score_gender,
    score_segments,
    speaker_blocks,
)

TALLIES = ("segment", "collar", "overlap")
_PROTOCOLS = {
    "segment": "One-second segments; a label holds in every segment that it touches.",
    "collar": "Events as written, paired one to one: onset within 200 ms, and offset "
    "within 200 ms or half the true length.",
    "overlap": "Touching events of a label are joined; one counts if its intersection "
    "over union with one on the other side is more than {overlap:g}.",
    "frames": "Share of time in the right class among speech, speech over music, music, "
    "silence, laughter and reactive tokens; {genders}.",
    "diarization": "Missed, false and confused speaker time over true speaker time, "
    "overlapping speech included, ignoring {collar:g} s on each side of true boundaries.",
    "gender": "Share of the time in which both sides give exactly one voice gender.",
}
_GENDERS_COMPARED = "male and female voices are told apart where both sides do so"
_GENDERS_UNKNOWN = "voice genders are not compared, since one side has none"


@dataclass(frozen=True)
class Evaluation:
    threshold: float
    segment: Tally
    collar: Tally
    overlap: Tally
    frames: TimeCounts
    gender: TimeCounts
    speaker_blocks: Sequence[SpeakerCounts]

    @property
    def speakers(self) -> SpeakerCounts:
        return SpeakerCounts(*add_up(self.speaker_blocks))

    def to_json(self, labels: Iterable[str] = ()) -> Json:
        """Figures with their protocols; `labels` are listed even where neither side has any."""
        listed = in_label_order({*labels, *self.overlap.labels})
        figures = {name: getattr(self, name).to_json(listed) for name in TALLIES} | {
            "frames": {"accuracy": self.frames.accuracy, **self.frames._asdict()},
            "diarization": {"error_rate": self.speakers.error_rate, **self.speakers._asdict()},
            "gender": {key: getattr(self.gender, key) for key in ("accuracy", "seconds", "right")},
        }
        genders = _GENDERS_COMPARED if self.frames.gendered else _GENDERS_UNKNOWN
        facts = {"overlap": self.threshold, "genders": genders, "collar": COLLAR}
        return {x: {"protocol": _PROTOCOLS[x].format(**facts), **figures[x]} for x in figures}


def pool(parts: Sequence[Evaluation], overlap: float) -> Evaluation:
    """Recordings are scored apart, and their counts added up."""
    return Evaluation(
        overlap,
        Tally.pool(part.segment for part in parts),
        Tally.pool(part.collar for part in parts),
        Tally.pool(part.overlap for part in parts),
        TimeCounts(*add_up(part.frames for part in parts)),
        TimeCounts(*add_up(part.gender for part in parts)),
        [part.speakers for part in parts],
    )


def in_label_order(labels: Iterable[str]) -> list[str]:
    """Our labels in their usual order, then the others by name."""
    names = set(labels)
    return [label for label in LABELS if label in names] + sorted(names.difference(LABELS))


def evaluate_one(comparison: Comparison, overlap: float, cuts: Sequence[int] = ()) -> Evaluation:
    """`cuts` are the seconds at which one block of time ends and the next begins."""
    return Evaluation(
        overlap,
        score_segments(comparison, cuts=cuts),
        score_collar(comparison, cuts=cuts),
        score_overlap(comparison, overlap, cuts=cuts),
        score_frames(comparison),
        score_gender(comparison),
        speaker_blocks(comparison, cuts),
    )
