"""The people whose voices were named. `Speaker.person` says where they speak."""

from typing import Any

from django.db import models

NAME_LENGTH = 80


def name_key(name: str) -> str:
    return " ".join(name.casefold().split())


class PersonQuerySet(models.QuerySet["Person"]):
    def listed(self) -> "PersonQuerySet":
        """Without those who are kept only for an undo, or for separating a merged speaker."""
        speakers = self.model._meta.get_field("speakers").related_model._default_manager  # type: ignore[union-attr]
        own = speakers.filter(person=models.OuterRef("pk"), merged_into=None)
        return self.filter(models.Exists(own))

    def called(self, name: str) -> "PersonQuerySet":
        return self.filter(key=name_key(name))


class Person(models.Model):
    """One name is one person, whatever its case and spacing."""

    name = models.CharField(max_length=NAME_LENGTH)
    key = models.TextField(unique=True)

    objects = PersonQuerySet.as_manager()

    class Meta:
        ordering = ["key"]
        verbose_name_plural = "people"

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = name_key(self.name)
        super().save(*args, **kwargs)
