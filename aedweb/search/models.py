"""The search index. All of it is derived, and `index` makes it again if it is lost."""

from django.db import models

from aedweb.recordings.models import Recording

# A block's key is its recording's id followed by this many bits of its own number, so that the
# index alone tells which recordings match.
NUMBER_BITS = 16
# Cut by time, so that correcting a sentence changes one block and not all that follow.
BLOCK_SECONDS = 360


class Block(models.Model):
    """Lines of one recording, such as six minutes of its sentences, which are indexed together.

    - `text`: the lines in `searchable` form. `spans`: the start and end of each. Or both empty.
    - `terms`: what the database indexes; see `index.terms_of`.

    On SQLite, triggers feed the index. A migration that alters this table must make them again.
    """

    key = models.BigIntegerField(primary_key=True)
    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="+")
    text = models.TextField()
    spans = models.JSONField()
    terms = models.TextField()


class Indexed(models.Model):
    """What a recording was like when its blocks were written.

    - `revision`: its summary's, or 0 before the first analysis.
    - `labels`: those that it has events of, one a line.
    - `languages`: its codes, divided by spaces; empty until its words are among the `Spelling`s.
    - `codes`: what its talk is about; see `index._codes`.
    """

    recording = models.OneToOneField(
        Recording, on_delete=models.CASCADE, primary_key=True, related_name="indexed"
    )
    title = models.TextField()
    revision = models.PositiveIntegerField()
    labels = models.TextField()
    languages = models.TextField(default="")
    codes = models.BinaryField(default=b"")


class Spelling(models.Model):
    """A word as some recording writes it. With no `language`, the `stem` is the whole word
    without the signs within it. On SQLite the table is WITHOUT ROWID, which halves it.
    """

    pk = models.CompositePrimaryKey("stem", "language", "written")
    stem = models.TextField()
    language = models.TextField()
    written = models.TextField()
