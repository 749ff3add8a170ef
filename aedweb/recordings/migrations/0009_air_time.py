"""A day of broadcast becomes an air time of any precision, and a recording can be filed."""

from django.db import migrations, models


def days_to_text(apps, schema_editor):
    rows = apps.get_model("recordings", "Recording").objects
    for day in rows.exclude(date=None).order_by().values_list("date", flat=True).distinct():
        rows.filter(date=day).update(aired=day.isoformat())


class Migration(migrations.Migration):
    dependencies = [("recordings", "0008_chapters_and_embeddings")]

    operations = [
        migrations.AddField(
            "recording", "aired", models.CharField(max_length=19, null=True, blank=True)
        ),
        migrations.AddField("recording", "identifier", models.CharField(max_length=255, blank=True)),
        migrations.AddField("recording", "rights", models.TextField(blank=True)),
        migrations.RunPython(days_to_text, migrations.RunPython.noop),
    ]
