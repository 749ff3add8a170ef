from functools import cached_property

from django.db import models

from aedweb.common.forms import TITLE_LENGTH
from aedweb.feeds.addresses import host_of
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, Show

DEFAULT_LATEST = 3
MOST_LATEST = 1000


class Feed(models.Model):
    """A subscription. `address` may hold a password or a token, so only its host is ever shown.

    - `show` is made at the first check that succeeds, and `latest` episodes are then fetched.
    - `conditions`: the headers that ask the server whether the feed has changed.
    - `failures` counts failed checks in a row; the hourly check skips it until `retry_at`.
    - While it is `paused`, it is checked only on request, and its downloads wait.
    - `former_address` comes back if a changed address turns out to be another podcast's.
    - `title`: its own, whatever the show is called.
    - `artwork`: the address of the picture that the show last took.
    """

    address = models.TextField()
    former_address = models.TextField(blank=True)
    title = models.TextField(blank=True)
    show = models.OneToOneField(Show, models.CASCADE, null=True, related_name="feed")
    latest = models.PositiveIntegerField(default=DEFAULT_LATEST)
    conditions = models.JSONField(default=dict)
    artwork = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    paused = models.BooleanField(default=False)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.show.name if self.show else self.host

    @property
    def host(self) -> str:
        return host_of(self.address)

    @property
    def entries(self) -> "models.QuerySet[Entry]":
        return self.show.entries.all() if self.show else Entry.objects.none()

    @property
    def checking(self) -> bool:
        return bool(self.job and self.job.active)

    @cached_property
    def downloads(self) -> int:
        return self.entries.filter(state=EntryState.WANTED).count()

    @cached_property
    def older(self) -> int:
        return self.entries.filter(state=EntryState.LISTED).count()

    @cached_property
    def busy(self) -> bool:
        return self.checking or (self.downloads > 0 and not self.paused)

    @property
    def troubled(self) -> "models.QuerySet[Entry]":
        unfinished = self.entries.filter(state__in=[EntryState.WANTED, EntryState.FAILED])
        return unfinished.exclude(error="")[:5]


class EntryState(models.TextChoices):
    LISTED = "listed"
    WANTED = "wanted"
    TAKEN = "taken"
    FAILED = "failed"


class Entry(models.Model):
    """An episode that a show's feed has listed.

    It outlives its recording and the subscription, which is why a deleted episode stays deleted.
    Its server has asked not to be asked again before `retry_at`. `transcript` is an address.
    `aired` is by the publisher's clock, and `published` in UTC.
    `chapters` are Podlove's as they were written, so they too may hold a secret.
    """

    show = models.ForeignKey(Show, models.CASCADE, related_name="entries")
    guid = models.CharField(max_length=TITLE_LENGTH, blank=True)
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    address = models.TextField()
    size = models.BigIntegerField(default=0)
    published = models.DateTimeField(null=True)
    aired = models.CharField(max_length=19, blank=True)
    link = models.TextField(blank=True)
    description = models.TextField(blank=True)
    transcript = models.TextField(blank=True)
    chapters = models.JSONField(default=list)
    chapters_url = models.TextField(blank=True)
    duration = models.FloatField(null=True)
    state = models.CharField(max_length=8, choices=EntryState, default=EntryState.LISTED)
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    recording = models.ForeignKey(Recording, models.SET_NULL, null=True, related_name="+")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        # Rows are added oldest first.
        ordering = [models.F("published").desc(nulls_last=True), "-id"]
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return self.title or "Untitled"
