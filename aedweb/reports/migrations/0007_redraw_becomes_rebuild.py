"""The job that rebuilds stale recordings also follows new thresholds, with the same arguments."""

from django.db import migrations


def rename_jobs(apps, schema_editor):
    apps.get_model("jobs", "Job").objects.filter(name="redraw").update(name="rebuild_stale")


class Migration(migrations.Migration):
    dependencies = [("reports", "0006_jobs_find_their_rows")]

    operations = [migrations.RunPython(rename_jobs, migrations.RunPython.noop)]
