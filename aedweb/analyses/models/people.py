"""The people whose voices were named. `Speaker.person` says where they speak."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from aedweb.recordings.models import Recording
from detection.core.events import FEMALE, MALE

UNKNOWN = "unknown"
GENDERS = {FEMALE: "Woman", MALE: "Man", UNKNOWN: "Neither or unknown"}
NAME_LENGTH = 80
PLACE_LENGTH = 40


def name_key(name: str) -> str:
    return " ".join(name.casefold().split())


class PersonQuerySet(models.QuerySet["Person"]):
    def listed(self) -> "PersonQuerySet":
        """Without those who are kept only for an undo, or for separating a merged speaker."""
        speakers = self.model._meta.get_field("speakers").related_model._default_manager  # type: ignore[union-attr]
        own = speakers.filter(person=models.OuterRef("pk"), merged_into=None)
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
        for pk, name, place in rows.order_by("key", "pk", "-count", "place").values_list(
            "pk", "name", "place"
        ):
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
