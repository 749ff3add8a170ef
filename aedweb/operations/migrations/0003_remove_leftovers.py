"""Has a worker remove the files that earlier releases left when killed during a deletion."""

from django.db import migrations
from django.db.models import Max


def queue_job(apps, schema_editor):
    jobs, workers = (apps.get_model("jobs", name).objects for name in ("Job", "Worker"))
    last_signs = [rows.aggregate(last=Max("heartbeat_at"))["last"] for rows in (jobs, workers)]
    if until := max(filter(None, last_signs), default=None):
        jobs.create(
            name="remove_leftovers",
            title="Remove the files of deleted recordings",
            lane="background",
            arguments={"until": until.timestamp()},
        )


class Migration(migrations.Migration):
    dependencies = [("operations", "0002_date_recordings")]

    operations = [migrations.RunPython(queue_job)]
