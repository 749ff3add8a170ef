from io import BytesIO
from pathlib import Path

from django.conf import settings
from django.db import models

from aedweb.analyses.models import HotSpot
from aedweb.common.forms import TITLE_LENGTH
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, Show
from detection.core.events import Parts, Span, subtract_spans
from detection.video.clip import ACCENT, BACKGROUND, DEFAULT_SHAPE, SHAPES, Look

SHAPE_CHOICES = [(shape, shape.capitalize()) for shape in SHAPES]


class ShowStyle(models.Model):
    """How a show's video clips look. `artwork` is a small JPEG, or empty.

    Each episode that came after `top_clips_since` has its `top_clips` best rendered unasked.
    """

    show = models.OneToOneField(Show, models.CASCADE, primary_key=True, related_name="clip_style")
    artwork = models.BinaryField(default=b"")
    artwork_was_uploaded = models.BooleanField(default=False)
    background = models.CharField(max_length=7, default=BACKGROUND)
    accent = models.CharField(max_length=7, default=ACCENT)
    shape = models.CharField(max_length=16, choices=SHAPE_CHOICES, default=DEFAULT_SHAPE)
    top_clips = models.PositiveSmallIntegerField(default=0)
    top_clips_since = models.DateTimeField(null=True)

    def look(self, shape: str, crop: float | None = None) -> Look:
        return Look(shape, crop, bytes(self.artwork) or None, self.background, self.accent)


def style_of(show: Show | None) -> ShowStyle:
    """Unsaved, and with the defaults, until someone changes it."""
    return getattr(show, "clip_style", None) or ShowStyle(show=show)


def set_artwork(show: Show, data: bytes) -> None:
    """A feed's, which never replaces artwork that a person has uploaded."""
    artwork = stored_artwork(data)
    ShowStyle.objects.get_or_create(show=show)
    ShowStyle.objects.filter(show=show, artwork_was_uploaded=False).update(artwork=artwork)


def stored_artwork(data: bytes) -> bytes:
    """Encoded anew, to keep nothing but a stranger's pixels. Raises `DetectionError` if unfit."""
    from detection.video.card import decode_artwork

    output = BytesIO()
    decode_artwork(data).save(output, "JPEG", quality=92, subsampling=0)
    return output.getvalue()


class Video(models.Model):
    """A clip that someone wants as MP4. One of a hot spot follows its parts and its title.

    The file is a cache, and is not backed up: `digest` tells what it shows, and `size` is 0
    while there is none. The row outlasts it, and so keeps where the frame was placed.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="videos")
    hot_spot = models.ForeignKey(HotSpot, models.SET_NULL, null=True, related_name="videos")
    start = models.FloatField()
    end = models.FloatField()
    cuts = models.JSONField(default=list)
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    shape = models.CharField(max_length=16, choices=SHAPE_CHOICES)
    crop = models.FloatField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    digest = models.TextField(blank=True)
    size = models.BigIntegerField(default=0)
    warnings = models.JSONField(default=list)
    requested_at = models.DateTimeField()

    class Meta:
        ordering = ["-requested_at", "id"]

    @property
    def parts(self) -> Parts:
        if self.hot_spot:
            return self.hot_spot.parts
        return Parts(subtract_spans([Span(self.start, self.end)], (Span(*x) for x in self.cuts)))

    @property
    def own_title(self) -> str:
        """A file that was rendered without a title is not outdated by a mere draft."""
        if not (spot := self.hot_spot):
            return self.title
        return spot.title if self.size and not self.title else spot.heading

    @property
    def file_name(self) -> str:
        return f"video-{self.pk}.mp4"

    @property
    def path(self) -> Path:
        return Path(settings.MEDIA_ROOT) / self.recording.folder / self.file_name


class TopClips(models.Model):
    """The mark that a new episode's top clips have been seen to, so that it happens once."""

    recording = models.OneToOneField(Recording, models.CASCADE, primary_key=True, related_name="+")
