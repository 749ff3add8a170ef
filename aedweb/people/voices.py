"""People's voices: where they are named, and which unnamed speakers seem to be them.

No suggestion is stored, so that none can pass for a fact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from aedweb.analyses.models import Person, Speaker
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from detection.core.errors import ModelError
from detection.core.events import Span, intersect_spans, total_seconds
from detection.interpret.people import Matcher, Voices, matcher_for, recognise, voices_of

SAMPLE_SECONDS = 6
MOST_NAMESAKES_OFFERED = 3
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


class Sample(NamedTuple):
    """A few seconds of a speaker, from the middle of their longest turn."""

    speaker: Speaker
    sure: bool = True

    @property
    def span(self) -> Span:
        turns = (Span(*turn) for turn in self.speaker.turns)
        longest = max(turns, key=lambda turn: turn.duration, default=Span(0, 0))
        spare = max(0.0, longest.duration - SAMPLE_SECONDS) / 2
        return Span(round(longest.start + spare, 2), round(longest.end - spare, 2))


class VoicePair(NamedTuple):
    """A suggested speaker, beside a voice that is known to be the person's."""

    person: Person
    suggested: Sample
    known: Sample


def with_totals(people: QuerySet[Person]) -> QuerySet[Person]:
    """Adds `programmes` and `seconds`."""
    shown = Q(speakers__merged_into=None, speakers__title__gt="")
    seconds = Sum("speakers__seconds", filter=shown, default=0.0)
    return people.annotate(programmes=Count("speakers", filter=shown), seconds=seconds)


def programmes(person: Person) -> QuerySet[Speaker]:
    """Their speaker in each, by broadcast date."""
    newest = F("recording__aired").desc(nulls_last=True), "-recording_id"
    return _readable(person.speakers.shown()).order_by(*newest)


def rejections(person: Person) -> QuerySet[Speaker]:
    return _readable(person.rejections.exclude(person=person)).order_by("-recording_id", "id")


def sample_of(person: Person) -> Sample | None:
    """From the programme in which they say most."""
    best = person.speakers.shown().order_by("-seconds").values("pk")[:1]
    return next(map(Sample, _readable(Speaker.objects.filter(pk__in=best))), None)


def comparisons(suggestions: Sequence[Suggestion]) -> list[VoicePair]:
    """Without any whose speaker or person has just gone."""
    speakers = _readable(Speaker.objects.all()).in_bulk([x.speaker for x in suggestions])
    people = Person.objects.in_bulk({x.person for x in suggestions})
    known = {pk: sample_of(person) for pk, person in people.items()}
    return [
        VoicePair(people[x.person], Sample(speakers[x.speaker], x.sure), sample)
        for x in suggestions
        if x.speaker in speakers and (sample := known.get(x.person))
    ]


def namesakes_in(recording: Recording) -> list[VoicePair]:
    """Someone who is named only here may be a guest from another show."""
    pairs = []
    for speaker in _readable(recording.speakers.shown()):
        if speaker.person and speaker.person.speakers.count() == 1:
            likeliest = speaker.person.namesakes().alias(n=Count("speakers")).order_by("-n", "pk")
            rejected = set(speaker.rejected.all())
            pairs += [
                VoicePair(other, Sample(speaker), known)
                for other in likeliest[:MOST_NAMESAKES_OFFERED]
                if other not in rejected and (known := sample_of(other))
            ]
    return pairs


def places(person: Person) -> list[tuple[int, str]]:
    """Their shows and their recordings without one, each with the id of a recording."""
    fields = "recording", "recording__show", "recording__show__name", "recording__title"
    rows = person.speakers.filter(merged_into=None).order_by(*fields[2:]).values_list(*fields)
    return list({show or -pk: (pk, name or title) for pk, show, name, title in rows}.values())


def suggest(
    people: Collection[int] | None = None, recording: Recording | None = None
) -> list[Suggestion]:
    """For these people or all, in that recording or all. The best come first."""
    rows = _with_voice()
    if recording:
        rows = rows.filter(Q(recording=recording) | Q(person__isnull=False))
    columns = Coalesce("speaker__merged_into", "speaker"), "person", "speaker__recording"
    rejections = list(Speaker.rejected.through.objects.values_list(*columns))
    found: list[Suggestion] = []
    for matcher, detectors in _comparable().items():
        found += _among(rows.filter(detector__in=detectors), matcher, people, rejections)
    doubted = {(person, recording) for _, person, recording in rejections}
    found = [x for x in found if (x.person, x.recording) not in doubted or not _was_rejected(x)]
    return sorted(found, reverse=True)


def uncompared(person: Person) -> tuple[int, bool]:
    """Counts the recordings whose version of voices they lack, and says if today's is one such."""
    own = set(_with_voice().filter(person=person).values_list("detector", flat=True))
    strange = [pk for group in _comparable().values() if not own & {*group} for pk in group]
    elsewhere = Recording.objects.filter(analyses__is_current=True, analyses__detector__in=strange)
    count = elsewhere.exclude(speakers__person=person).count()
    return count, Detector.objects.builtin().pk in strange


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


def _readable(speakers: QuerySet[Speaker]) -> QuerySet[Speaker]:
    return speakers.select_related("recording__show", "person").defer("embedding", "others")
