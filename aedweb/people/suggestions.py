"""Who the unnamed speakers seem to be. Nothing of it is stored, so it cannot pass for a fact."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from aedweb.analyses.models import Person, Speaker
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from detection.core.errors import ModelError
from detection.core.events import Span, intersect_spans, total_seconds
from detection.interpret.people import Matcher, Voices, matcher_for, recognise, voices_of

_versions: dict[str, str] = {}


class Suggestion(NamedTuple):
    """`margin` is how far its score lies over that of a sure one. The rest are ids."""

    margin: float
    speaker: int
    person: int
    recording: int

    @property
    def sure(self) -> bool:
        return self.margin >= 0


@dataclass(frozen=True)
class Uncompared:
    """Recordings whose voices are of another version than any of a person's."""

    count: int
    lacks_current: bool


def suggest(
    people: Collection[int] | None = None, recording: Recording | None = None
) -> list[Suggestion]:
    """For these people or all, in that recording or all. The best come first."""
    rows = _with_voice()
    if recording:
        rows = rows.filter(Q(recording=recording) | Q(person__isnull=False))
    rejections = list(
        Speaker.rejected.through.objects.values_list(
            Coalesce("speaker__merged_into", "speaker"), "person", "speaker__recording"
        )
    )
    found = [
        suggestion
        for matcher, detectors in _comparable().items()
        for suggestion in _among(rows.filter(detector__in=detectors), matcher, people, rejections)
    ]
    doubted = {(person, recording) for _, person, recording in rejections}
    found = [x for x in found if (x.person, x.recording) not in doubted or not _was_rejected(x)]
    return sorted(found, reverse=True)


def uncompared(person: Person) -> Uncompared:
    own = set(_with_voice().filter(person=person).values_list("detector", flat=True))
    strange = [pk for group in _comparable().values() if not own & {*group} for pk in group]
    elsewhere = Recording.objects.filter(analyses__is_current=True, analyses__detector__in=strange)
    count = elsewhere.exclude(speakers__person=person).count()
    return Uncompared(count, Detector.objects.builtin().pk in strange)


def _with_voice() -> QuerySet[Speaker]:
    return Speaker.objects.shown().exclude(detector=None).order_by()


def _comparable() -> dict[Matcher, list[int]]:
    """The detectors that give voices, in groups whose embeddings can be compared."""
    groups = defaultdict(list)
    matchers: dict[str, Matcher] = {}
    for detector in Detector.objects.filter(engine="neural"):
        matcher = matcher_for(_version(detector))
        groups[matchers.setdefault(matcher.voices, matcher)].append(detector.pk)
    return groups


def _version(detector: Detector) -> str:
    if detector.is_outdated:
        return detector.sha256
    if detector.sha256 not in _versions:
        try:
            _versions[detector.sha256] = voices_of(detector.weights())
        except (ModelError, OSError):
            return detector.sha256
    return _versions[detector.sha256]


def _among(
    speakers: QuerySet[Speaker],
    matcher: Matcher,
    people: Collection[int] | None,
    rejections: Sequence[tuple[int, int, int]],
) -> Iterator[Suggestion]:
    rows = list(speakers.values_list("pk", "embedding", "seconds", "recording", "person"))
    if not rows:
        return
    ids, embeddings, seconds, recordings, named = zip(*rows, strict=True)
    voices = Voices(
        np.frombuffer(b"".join(embeddings), np.float32).reshape(len(rows), -1),
        np.array(seconds),
        np.array(recordings),
        np.array([person or 0 for person in named]),
    )
    places, rejected = dict(zip(ids, range(len(ids)), strict=True)), defaultdict(set)
    for speaker, person, _ in rejections:
        if speaker in places:
            rejected[places[speaker]].add(person)
    for score, row, person in recognise(matcher, voices, wanted=people, rejected=rejected):
        yield Suggestion(score - matcher.sure, ids[row], person, recordings[row])


def _was_rejected(suggestion: Suggestion) -> bool:
    """Under another row: a later analysis may split a rejected voice, or pool it with others."""
    rows = Speaker.objects.filter(recording=suggestion.recording)
    own, refused = (
        [Span(*turn) for turns in chosen.values_list("turns", flat=True) for turn in turns]
        for chosen in (rows.filter(pk=suggestion.speaker), rows.filter(rejected=suggestion.person))
    )
    return total_seconds(intersect_spans(own, refused)) > total_seconds(own) / 2
