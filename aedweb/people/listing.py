"""People, their programmes and suggestions, as the pages and the API show them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Count, F, Q, QuerySet, Sum

from aedweb.analyses.models import Person, Speaker
from aedweb.people.suggestions import Suggestion
from detection.core.events import Span

SAMPLE_SECONDS = 6


@dataclass(frozen=True)
class Sample:
    """A few seconds of a speaker, from the middle of their longest turn."""

    speaker: Speaker

    @property
    def span(self) -> Span:
        turns = (Span(*turn) for turn in self.speaker.turns)
        longest = max(turns, key=lambda turn: turn.duration, default=Span(0, 0))
        spare = max(0.0, longest.duration - SAMPLE_SECONDS) / 2
        return Span(round(longest.start + spare, 2), round(longest.end - spare, 2))


@dataclass(frozen=True)
class Comparison:
    """A suggested speaker, beside a voice that is known to be the person's."""

    person: Person
    suggested: Sample
    known: Sample
    sure: bool


def with_totals(people: QuerySet[Person]) -> QuerySet[Person]:
    """Adds `programmes` and `seconds`."""
    shown = Q(speakers__merged_into=None, speakers__title__gt="")
    seconds = Sum("speakers__seconds", filter=shown, default=0.0)
    return people.annotate(programmes=Count("speakers", filter=shown), seconds=seconds)


def programmes(person: Person) -> QuerySet[Speaker]:
    """Their speaker in each, by broadcast date."""
    newest = F("recording__date").desc(nulls_last=True), "-recording_id"
    return _readable(person.speakers.shown()).order_by(*newest)


def rejections(person: Person) -> QuerySet[Speaker]:
    return _readable(person.rejections.exclude(person=person)).order_by("-recording_id", "id")


def sample_of(person: Person) -> Sample | None:
    """From the programme in which they say most."""
    best = person.speakers.shown().order_by("-seconds").values("pk")[:1]
    return next(iter(samples(_readable(Speaker.objects.filter(pk__in=best)))), None)


def samples(speakers: Iterable[Speaker]) -> list[Sample]:
    return [Sample(speaker) for speaker in speakers]


def comparisons(suggestions: Sequence[Suggestion]) -> list[Comparison]:
    """Without any whose speaker or person has just gone."""
    speakers = _readable(Speaker.objects.all()).in_bulk([x.speaker for x in suggestions])
    people = Person.objects.in_bulk({x.person for x in suggestions})
    known = {pk: sample_of(person) for pk, person in people.items()}
    return [
        Comparison(people[x.person], Sample(speakers[x.speaker]), sample, x.sure)
        for x in suggestions
        if x.speaker in speakers and (sample := known.get(x.person))
    ]


def _readable(speakers: QuerySet[Speaker]) -> QuerySet[Speaker]:
    return speakers.select_related("recording__show").defer("embedding", "others")
