"""The job row is the truth about a job; the broker's messages only wake the workers."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Lane(models.TextChoices):
    """Each worker keeps processes apart for each lane, so one cannot starve another."""

    ANALYSIS = "analysis", "Analyses"
    WORDS = "words", "Words of hot spots"
    REPORT = "report", "Reports"
    RENDER = "render", "Clips and videos"
    FETCH = "fetch", "Feeds"
    LONG = "long", "Training and whole transcripts"
    WRITING = "writing", "Language model"
    BACKGROUND = "background", "Background work"


class Job(models.Model):
    """A call of the function that is registered as `name`.

    - A queued job starts no sooner than `not_before`, and once none of `after` is active.
    - A `bulk` job comes last in its lane, and gives way to uploads.
    - A `scheduled` job has one row, which is queued again whenever it is due.
    - `attempt` counts claims and fences off stale workers; `losses` counts crashed attempts.
    """

    title = models.TextField()
    name = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    lane = models.CharField(max_length=16, choices=Lane)
    bulk = models.BooleanField(default=False)
    scheduled = models.BooleanField(default=False)
    not_before = models.DateTimeField(null=True)
    after = models.ManyToManyField("self", symmetrical=False, related_name="awaited_by")
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    stage = models.CharField(max_length=100, blank=True)
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)
    attempt = models.PositiveIntegerField(default=0)
    losses = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["state", "lane", "bulk", "id"])]
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(scheduled=True), name="one_job_a_schedule"
            )
        ]

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def gives_way(self) -> bool:
        return self.bulk or self.lane == Lane.BACKGROUND


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> "WorkerQuerySet":
        # The database's clock, because the machines' clocks may differ.
        return self.filter(heartbeat_at__gte=Now() - settings.JOB_TIMEOUT)


class Worker(models.Model):
    """One `aedweb worker` or `aedweb serve` process. `Job.worker` holds its name."""

    name = models.CharField(max_length=300, unique=True)
    cores = models.PositiveIntegerField()
    started_at = models.DateTimeField(auto_now_add=True)
    heartbeat_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()
