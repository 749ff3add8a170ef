"""The job that reads older recordings' tags now finds their times, years and descriptions too."""

from django.db import migrations


def queue_job(apps, schema_editor):
    jobs = apps.get_model("jobs", "Job").objects
    waiting = jobs.filter(name="date_recordings", state__in=["queued", "running"])
    # Until that first reading is done, nobody has cleared a date that it found.
    first = waiting.filter(title="Find the recordings' dates").exists()
    if apps.get_model("recordings", "Recording").objects.exists():
        waiting.delete()
        jobs.create(
            name="date_recordings",
            title="Read the recordings' tags",
            lane="background",
            arguments={"dated": not first},
        )


class Migration(migrations.Migration):
    dependencies = [("operations", "0004_read_chapters"), ("recordings", "0010_drop_date")]

    operations = [migrations.RunPython(queue_job, migrations.RunPython.noop)]
