import secrets

from django.db import models

from aedweb.common.text import TITLE_LENGTH

SHOW_NAME_LENGTH = 200


def new_folder() -> str:
    return f"recordings/{secrets.token_hex(12)}"


class Show(models.Model):
    """`language` is a Whisper code such as "en"; empty means that it is detected."""

    name = models.CharField(max_length=SHOW_NAME_LENGTH, unique=True)
    language = models.CharField(max_length=8, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class RecordingQuerySet(models.QuerySet["Recording"]):
    def locked(self) -> "RecordingQuerySet":
        """Changes to a recording's analyses take turns; rows that merely refer to it need not."""
        return self.select_for_update(no_key=True)


class Recording(models.Model):
    """All of a recording's files lie in `folder`, which is deleted with it.

    `duration` is the header's claim until the first analysis has counted the samples; only then
    do `playback` and `peaks` exist.

    - `date`: when it was broadcast, if that is known.
    - `link`: its public page. `source`: the path or address that it was taken from.
    - `tags`: the file's own tags, such as ID3's, by name.
    """

    title = models.CharField(max_length=TITLE_LENGTH)
    filename = models.CharField(max_length=TITLE_LENGTH)
    show = models.ForeignKey(
        Show, on_delete=models.SET_NULL, null=True, blank=True, related_name="recordings"
    )
    date = models.DateField(null=True, blank=True, db_index=True)
    link = models.TextField(blank=True)
    description = models.TextField(blank=True)
    source = models.TextField(blank=True)
    tags = models.JSONField(default=dict, blank=True)
    sha256 = models.CharField(max_length=64, unique=True)
    size = models.BigIntegerField()
    duration = models.FloatField(null=True)
    folder = models.CharField(max_length=100, default=new_folder, unique=True)
    original = models.FileField()
    playback = models.FileField(blank=True)
    peaks = models.FileField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RecordingQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    @property
    def language(self) -> str:
        return self.show.language if self.show else ""


def show_named(name: str) -> Show | None:
    """The show of that name in any case, made if it is new. An empty name gives none."""
    if not name:
        return None
    known = [show for show in Show.objects.all() if show.name.casefold() == name.casefold()]
    closest = max(known, key=lambda show: show.name == name, default=None)
    return closest or Show.objects.get_or_create(name=name)[0]
