"""The rows that pages, exports, the API and search read. `rebuild` keeps them up to date."""

from django.db import models
from django.db.models.functions import Coalesce, NullIf

from aedweb.analyses.models.people import Speaker
from aedweb.common.forms import TITLE_LENGTH
from aedweb.recordings.models import Recording, TranscriptPiece
from detection.core import events as found
from detection.core.events import REACTION, Parts, Span, Word


class Summary(models.Model):
    """What lists and charts show of an analysed recording, corrections included.

    - `revision` goes up when an input changes, and again when the rows have followed.
      In between, they are `stale`.
    - `totals`: seconds for each label, and for `status.SPEECH_OVER_MUSIC`.
    - `strip`: the timeline in miniature; see `status.strip`.
    - `abstract`: the draft summary for show notes.
    - `transcribed`: whether all talk has been searched for words.
    - The other columns are seconds that SQL can sum. `music` includes `music_under_speech`.
    """

    recording = models.OneToOneField(
        Recording, models.CASCADE, primary_key=True, related_name="summary"
    )
    revision = models.PositiveIntegerField(default=0)
    stale = models.BooleanField(default=False, db_index=True)
    transcribed = models.BooleanField(default=False)
    hot_spot_count = models.PositiveIntegerField(default=0)
    speech = models.FloatField(default=0)
    female = models.FloatField(default=0)
    male = models.FloatField(default=0)
    music = models.FloatField(default=0)
    music_under_speech = models.FloatField(default=0)
    reactions = models.FloatField(default=0)
    totals = models.JSONField(default=dict)
    strip = models.JSONField(default=list)
    abstract = models.TextField(blank=True)


class Stretch(models.Model):
    """A part of a recording, in seconds."""

    start = models.FloatField()
    end = models.FloatField()

    class Meta:
        abstract = True

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


class Timed(Stretch):
    """A stretch of talk. Its `speaker` is always one of those shown."""

    text = models.TextField(blank=True)
    speaker = models.ForeignKey(Speaker, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class Sentence(Timed):
    """`words` holds each word's start, end and text. Of a row, only the speaker ever changes."""

    # The index below serves look-ups by recording too.
    recording = models.ForeignKey(
        Recording, models.CASCADE, related_name="sentences", db_index=False
    )
    words = models.JSONField()

    class Meta:
        ordering = ["start", "id"]
        indexes = [models.Index(fields=["recording", "start"])]

    @property
    def timed_words(self) -> list[Word]:
        return [Word(Span(start, end), text) for start, end, text in self.words]


class Chapter(Stretch):
    """They cover a recording without a gap. Once a person has edited one, all are `pinned` and
    keep their starts. `title` is a draft unless it is `titled` by a person.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="chapters")
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    pinned = models.BooleanField(default=False)
    titled = models.BooleanField(default=False)

    class Meta:
        ordering = ["start"]


class Clip(models.Model):
    """A person's, and an input of the pipeline, which suggests nothing inside it.

    Starring, titling, trimming or dismissing a suggestion makes one, and so does adding by hand.

    - `parts`: the start and end of each stretch that it plays, in order.
    - `untightened`: the parts without the cuts of Tighten, if it made any.
    - `edges`: of its text, where words at the very start or end may be struck out.
    - `suggested`: the edges that it was suggested with, if any. `score` and `reason` are from then.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="clips")
    parts = models.JSONField()
    untightened = models.JSONField(null=True)
    edges = models.JSONField(null=True)
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    starred = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)
    kind = models.CharField(max_length=16, default=REACTION)
    suggested = models.JSONField(null=True)
    score = models.FloatField(default=0)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    @property
    def extent(self) -> Span:
        """With what is struck out."""
        return Span(*self.edges or (self.parts[0][0], self.parts[-1][1]))

    def as_input(self) -> found.Clip:
        parts = tuple(Span(*part) for part in self.parts)
        suggested = self.suggested and Span(*self.suggested)
        return found.Clip(parts, self.kind, suggested, self.dismissed, self.score, self.reason)


# `HotSpot.heading`, for queries.
HEADING = Coalesce(NullIf("clip__title", models.Value("")), "draft_title")


class HotSpotQuerySet(models.QuerySet["HotSpot"]):
    def shown(self) -> "HotSpotQuerySet":
        return self.exclude(clip__dismissed=True).select_related("clip")


class HotSpot(Timed):
    """A card: a suggested hot spot or passage, or else what a person's `clip` holds. Best first.

    It keeps its id when it is found again, becomes a clip, or stops being one.

    - `reactions`: objects with start, end, label and score; `reaction_labels` is for filtering.
    - `punch_line`: where in `text` the line before the reaction starts and ends.
    - `draft_title` stands until a person gives a `title`. Only a language model writes a `post`.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="hot_spots")
    clip = models.OneToOneField(Clip, models.SET_NULL, null=True, related_name="card")
    kind = models.CharField(max_length=16, default=REACTION)
    score = models.FloatField(default=0, db_index=True)
    why = models.TextField(blank=True)
    reactions = models.JSONField(default=list)
    reaction_labels = models.CharField(max_length=100, blank=True)
    punch_line = models.JSONField(null=True)
    draft_title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    post = models.TextField(blank=True)

    objects = HotSpotQuerySet.as_manager()

    class Meta:
        ordering = ["-score", "start", "id"]

    @property
    def title(self) -> str:
        return self.clip.title if self.clip else ""

    @property
    def heading(self) -> str:
        return self.title or self.draft_title

    @property
    def parts(self) -> Parts:
        return Parts(Span(*x) for x in self.clip.parts) if self.clip else Parts([self.span])

    @property
    def starred(self) -> bool:
        return bool(self.clip and self.clip.starred)

    @property
    def tightened(self) -> bool:
        return bool(self.clip and self.clip.untightened)

    @property
    def dismissed(self) -> bool:
        return bool(self.clip and self.clip.dismissed)

    @property
    def speaker_title(self) -> str:
        return self.speaker.title if self.speaker else ""

    @property
    def reaction_start(self) -> float:
        return self.reactions[0]["start"] if self.reactions else self.end

    def as_clip(self) -> Clip:
        """Its clip, or a new one with the suggested edges."""
        edges = [self.start, self.end]
        kept = {"kind": self.kind, "score": self.score, "reason": self.why, "suggested": edges}
        return self.clip or Clip(recording_id=self.recording_id, parts=[edges], **kept)

    def decide(self, **fields: object) -> None:
        """Change its clip. With nothing left that a person chose, it is a suggestion again.

        The caller is `changing` the recording.
        """
        clip = self.as_clip()
        for name, value in fields.items():
            setattr(clip, name, value)
        if clip.title or clip.starred or clip.dismissed or clip.parts != [clip.suggested]:
            clip.save()
            self.clip = clip
        elif self.clip:
            # By these edges the rebuild finds it again.
            (self.start, self.end), self.reactions, self.clip = clip.parts[0], [], None
            clip.delete()
        self.save()


class Writing(Stretch):
    """A language model's. It goes with the first `piece`, since new words need new titles."""

    piece = models.ForeignKey(TranscriptPiece, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16)
    text = models.TextField(blank=True)
