"""Scheduled jobs are stored under their functions' names, as the others are."""

from django.db import migrations

NAMES = {"check_feeds": "check_due_feeds", "index": "catch_up", "keep_up": "repair_library"}


def rename_jobs(apps, schema_editor):
    for former, name in NAMES.items():
        apps.get_model("jobs", "Job").objects.filter(name=former).update(name=name)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0005_drop_processes")]

    operations = [migrations.RunPython(rename_jobs, migrations.RunPython.noop)]
