"""The job that reads older recordings' tags now reads their chapters too."""

from django.db import migrations


def queue_job(apps, schema_editor):
    jobs = apps.get_model("jobs", "Job").objects
    waiting = jobs.filter(name="date_recordings", state="queued")
    if apps.get_model("recordings", "Recording").objects.exists() and not waiting.exists():
        jobs.create(name="date_recordings", title="Read the recordings' tags", lane="background")


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0003_remove_leftovers"),
        ("recordings", "0008_chapters_and_embeddings"),
    ]

    operations = [migrations.RunPython(queue_job, migrations.RunPython.noop)]
