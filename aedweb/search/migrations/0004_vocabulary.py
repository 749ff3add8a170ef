"""Adds the vocabulary. No recording has its languages yet, so the job indexes each again."""

import unicodedata

from django.db import migrations, models
from django.db.models import Q

# What is now written in one way, in queries too.
LETTERS = str.maketrans("یىکةۃەہھٱ", "ييكههههها", "\u0670") | {
    code: str(unicodedata.decimal(chr(code)))
    for code in range(0x600, 0x2000)
    if chr(code).isdecimal()
}


def drop_rowid(apps, schema_editor):
    """Otherwise SQLite stores each row twice: in the table, and in the index of its key."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("DROP TABLE search_spelling")
        schema_editor.execute(
            "CREATE TABLE search_spelling (stem text NOT NULL, language text NOT NULL,"
            " written text NOT NULL, PRIMARY KEY (stem, language, written)) WITHOUT ROWID"
        )


def fold_letters(apps, schema_editor):
    """Keeps Persian and Arabic searchable until the job has been there."""
    blocks = apps.get_model("search", "Block").objects
    having = Q(*(Q(text__contains=letter) for letter in "یىکة"), _connector=Q.OR)
    for key in list(blocks.filter(having).values_list("key", flat=True)):
        text, terms = blocks.values_list("text", "terms").get(key=key)
        blocks.filter(key=key).update(text=text.translate(LETTERS), terms=terms.translate(LETTERS))


class Migration(migrations.Migration):
    dependencies = [("search", "0003_index_every_block")]

    operations = [
        migrations.AddField("indexed", "languages", models.TextField(default="")),
        migrations.CreateModel(
            name="Spelling",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "stem",
                        "language",
                        "written",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("stem", models.TextField()),
                ("language", models.TextField()),
                ("written", models.TextField()),
            ],
        ),
        migrations.RunPython(drop_rowid, migrations.RunPython.noop),
        migrations.RunPython(fold_letters, migrations.RunPython.noop),
    ]
