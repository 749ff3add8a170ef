"""The speakers of each recording, and the people whom they are named as."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from detection.core.events import FEMALE, MALE, Span, subtract_spans

UNKNOWN = "unknown"
GENDERS = {FEMALE: "Woman", MALE: "Man", UNKNOWN: "Neither or unknown"}
NAME_LENGTH = 80
PLACE_LENGTH = 40


def name_key(name: str) -> str:
    return " ".join(name.casefold().split())


class PersonQuerySet(models.QuerySet["Person"]):
    def listed(self) -> "PersonQuerySet":
        """Without those who are kept only for an undo, or for separating a merged speaker."""
        own = Speaker.objects.filter(person=models.OuterRef("pk"), merged_into=None)
        return self.filter(models.Exists(own))

    def called(self, name: str) -> "PersonQuerySet":
        """All who bear the name, or else the one who has it as a label."""
        key = name_key(name)
        if (bearers := self.filter(key=key)).exists():
            return bearers
        names = [key[:at] for at in range(NAME_LENGTH + 1) if key.startswith(" (", at)]
        labels = self.filter(key__in=names).with_shows()
        return self.filter(pk__in=[pk for pk, label in labels.items() if name_key(label) == key])

    def beside(self, recording: Recording) -> "PersonQuerySet":
        """Those of its show. A recording without a show stands alone."""
        if recording.show_id:
            return self.filter(speakers__recording__show=recording.show_id)
        return self.filter(speakers__recording=recording)

    def labels(self) -> dict[int, str]:
        """What lists call each of them: the name, with the show if another bears it too."""
        keys = Person.objects.listed().order_by().values("key").annotate(count=models.Count("pk"))
        shared = Person.objects.filter(key__in=keys.filter(count__gt=1).values("key"))
        longer = shared.filter(key__in=self.values("key")).with_shows()
        return {pk: longer.get(pk, name) for pk, name in self.values_list("pk", "name")}

    def with_shows(self) -> dict[int, str]:
        """Such as "Host (Garden Hour)". They differ among namesakes who are asked for together."""
        rows = self.filter(speakers__isnull=False, speakers__merged_into=None).annotate(
            place=Coalesce("speakers__recording__show__name", "speakers__recording__title"),
            count=models.Count("speakers"),
        )
        places = defaultdict(list)
        ordered = rows.order_by("key", "pk", "-count", "place")
        for pk, name, place in ordered.values_list("pk", "name", "place"):
            places[pk, name].append(place)
        short = {key: Truncator(", ".join(own)).chars(PLACE_LENGTH) for key, own in places.items()}
        labels = {pk: f"{name} ({place})" for (pk, name), place in short.items()}
        uses = Counter(map(name_key, labels.values()))
        return {pk: f"{x} #{pk}" if uses[name_key(x)] > 1 else x for pk, x in labels.items()}


class Person(models.Model):
    """Within a show one name is one person, whatever its case; beyond it, if someone says so."""

    name = models.CharField(max_length=NAME_LENGTH)
    key = models.TextField(db_index=True)
    corrected_gender = models.CharField(max_length=8, choices=GENDERS, blank=True, db_default="")

    objects = PersonQuerySet.as_manager()

    class Meta:
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = name_key(self.name)
        super().save(*args, **kwargs)

    @cached_property
    def label(self) -> str:
        return Person.objects.filter(pk=self.pk).labels().get(self.pk, self.name)

    def namesakes(self) -> PersonQuerySet:
        return Person.objects.listed().filter(key=self.key).exclude(pk=self.pk)


class SpeakerQuerySet(models.QuerySet["Speaker"]):
    def shown(self) -> "SpeakerQuerySet":
        """One row for each speaker on the page, whose `seconds` include those merged into it."""
        return self.filter(merged_into=None).exclude(title="")


class Speaker(models.Model):
    """A voice in one recording, which every analysis finds again by the time that it speaks.

    People decide `person`, whom it is not (`rejected`), `merged_into` and `corrected_gender`. That
    pins the row: it is never deleted, and `turns` and `others` keep when it and the other voices
    spoke then. A merged row's `person` counts only once it is separated. The rest is derived:

    - `gender`: that of all its talk, by its `gender_correction` or else as most of it sounds.
    - `voice`: what the current analysis calls it, if it has found it.
    - `title`: what pages and exports call it; empty while neither it nor any merged one is found.
    - `embedding`: its unit-length embedding as float32, comparable only within one `detector`.
      A voice that was `forgotten` with its person has none until it is named again.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="speakers")
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="speakers")
    rejected = models.ManyToManyField(Person, related_name="rejections")
    forgotten = models.BooleanField(default=False, db_default=False)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")
    corrected_gender = models.CharField(max_length=8, choices=GENDERS, blank=True, db_default="")
    pinned = models.BooleanField(default=False)
    number = models.PositiveIntegerField(default=0)
    voice = models.CharField(max_length=16, blank=True)
    title = models.CharField(max_length=NAME_LENGTH, blank=True)
    seconds = models.FloatField(default=0)
    gender = models.CharField(max_length=8, choices=GENDERS, blank=True)
    detector = models.ForeignKey(Detector, models.SET_NULL, null=True, related_name="+")
    embedding = models.BinaryField(default=b"")
    turns = models.JSONField(default=list)
    others = models.JSONField(default=list)

    objects = SpeakerQuerySet.as_manager()

    class Meta:
        ordering = ["number", "id"]
        constraints = [
            models.UniqueConstraint(fields=["recording", "person"], name="one_speaker_a_person")
        ]

    @property
    def name(self) -> str:
        return str(self.person or f"Speaker {self.number}")

    @property
    def gender_correction(self) -> str:
        """Its person's, or else its own, or else that of a speaker who was merged into it."""
        owners = [self.person, self, *self.merged.all()] if self.pinned else []
        return next((x.corrected_gender for x in owners if x and x.corrected_gender), "")

    def pin(self) -> None:
        """Call this before tying anything that a person decided to the row."""
        if self.pinned:
            return
        rest = self.recording.speakers.exclude(pk=self.pk).exclude(voice="")
        spoken = [Span(*turn) for turns in rest.values_list("turns", flat=True) for turn in turns]
        others = subtract_spans(spoken, (Span(*turn) for turn in self.turns))
        self.pinned, self.others = True, [[span.start, span.end] for span in others]
        self.save(update_fields=["pinned", "others"])
