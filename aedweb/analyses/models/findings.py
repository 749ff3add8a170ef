"""The rows that pages, exports, the API and search read. `rebuild` keeps them up to date."""

from django.db import models
from django.db.models.functions import Coalesce, NullIf

from aedweb.analyses.models.people import GENDERS, NAME_LENGTH, Person
from aedweb.common.forms import TITLE_LENGTH
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import REACTION, Span, Word, subtract_spans
from detection.core.parts import Parts


class Summary(models.Model):
    """What lists and charts show of an analysed recording, corrections included.

    - `revision` goes up when an input changes, and again when the rows have followed.
      In between, they are `stale`.
    - `totals`: seconds for each label, and for `summary.SPEECH_OVER_MUSIC`.
    - `strip`: the timeline in miniature; see `summary.strip`.
    - `abstract`: the draft summary for show notes.
    - `transcribed`: whether all talk has been searched for words.
    - The other columns are seconds that SQL can sum. `music` includes `music_under_speech`.
    """

    recording = models.OneToOneField(
        Recording, on_delete=models.CASCADE, primary_key=True, related_name="summary"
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

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="speakers")
    person = models.ForeignKey(
        Person, on_delete=models.SET_NULL, null=True, related_name="speakers"
    )
    rejected = models.ManyToManyField(Person, related_name="rejections")
    forgotten = models.BooleanField(default=False, db_default=False)
    merged_into = models.ForeignKey(
        "self", on_delete=models.SET_NULL, null=True, related_name="merged"
    )
    corrected_gender = models.CharField(max_length=8, choices=GENDERS, blank=True, db_default="")
    pinned = models.BooleanField(default=False)
    number = models.PositiveIntegerField(default=0)
    voice = models.CharField(max_length=16, blank=True)
    title = models.CharField(max_length=NAME_LENGTH, blank=True)
    seconds = models.FloatField(default=0)
    gender = models.CharField(max_length=8, choices=GENDERS, blank=True)
    detector = models.ForeignKey(Detector, on_delete=models.SET_NULL, null=True, related_name="+")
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
    speaker = models.ForeignKey(Speaker, on_delete=models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class Sentence(Timed):
    """`words` holds each word's start, end and text. Of a row, only the speaker ever changes."""

    # The index below serves look-ups by recording too.
    recording = models.ForeignKey(
        Recording, on_delete=models.CASCADE, related_name="sentences", db_index=False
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

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="chapters")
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

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="clips")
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

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="hot_spots")
    clip = models.OneToOneField(Clip, on_delete=models.SET_NULL, null=True, related_name="card")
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
        return Parts(Span(*x) for x in self.clip.parts) if self.clip else Parts.of(self.span)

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
        return self.clip or Clip(
            recording_id=self.recording_id,
            kind=self.kind,
            parts=[edges],
            suggested=edges,
            score=self.score,
            reason=self.why,
        )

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
