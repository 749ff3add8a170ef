import django.db.models.deletion
from django.db import migrations, models

_ADD = "INSERT INTO search_terms (rowid, terms) VALUES (new.key, new.terms);"
_REMOVE = (
    "INSERT INTO search_terms (search_terms, rowid, terms) VALUES ('delete', old.key, old.terms);"
)
# The database keeps its index in step by itself, so restoring a backup's rows fills it too.
CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_terms USING fts5(terms, content=search_block,"
        " content_rowid=key, tokenize=ascii, detail=none, columnsize=0)",
        f"CREATE TRIGGER search_added AFTER INSERT ON search_block BEGIN {_ADD} END",
        f"CREATE TRIGGER search_removed AFTER DELETE ON search_block BEGIN {_REMOVE} END",
        f"CREATE TRIGGER search_changed AFTER UPDATE ON search_block BEGIN {_REMOVE} {_ADD} END",
    ],
    "postgresql": [
        "CREATE INDEX search_terms ON search_block"
        " USING gin (array_to_tsvector(string_to_array(terms, ' ')))",
        # With the long columns stored apart, the rows that a common word matches fill few pages.
        "ALTER TABLE search_block SET (toast_tuple_target = 128)",
    ],
}
DROP = {
    "sqlite": [
        *(f"DROP TRIGGER search_{name}" for name in ("added", "removed", "changed")),
        "DROP TABLE search_terms",
    ],
    "postgresql": ["DROP INDEX search_terms"],
}


def running(statements):
    def run(apps, schema_editor):
        for statement in statements[schema_editor.connection.vendor]:
            schema_editor.execute(statement)

    return run


class Migration(migrations.Migration):
    initial = True

    dependencies = [("recordings", "0003_words_and_jobs")]

    operations = [
        migrations.CreateModel(
            name="Block",
            fields=[
                ("key", models.BigIntegerField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
                ("spans", models.JSONField()),
                ("terms", models.TextField()),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="recordings.recording",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Indexed",
            fields=[
                (
                    "recording",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="indexed",
                        serialize=False,
                        to="recordings.recording",
                    ),
                ),
                ("title", models.TextField()),
                ("revision", models.PositiveIntegerField()),
                ("sentences", models.CharField(max_length=50)),
                ("labels", models.TextField()),
                ("transcribed", models.BooleanField()),
            ],
        ),
        migrations.RunPython(running(CREATE), running(DROP)),
    ]
