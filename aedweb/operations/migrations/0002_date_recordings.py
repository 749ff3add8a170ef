"""Leaves reading the tags of a whole library to a worker, so that the site starts at once."""

from django.db import migrations


def queue_job(apps, schema_editor):
    if apps.get_model("recordings", "Recording").objects.exists():
        apps.get_model("jobs", "Job").objects.create(
            name="date_recordings", title="Find the recordings' dates", lane="background"
        )


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0001_initial"),
        ("jobs", "0002_names"),
        ("recordings", "0002_date_and_source"),
    ]

    operations = [migrations.RunPython(queue_job)]
