"""A report and a search point at their job, so the job needs no argument that points back."""

from django.db import migrations


def drop_arguments(apps, schema_editor):
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(name__in=["score_report", "find_thresholds"]).update(arguments={})


class Migration(migrations.Migration):
    dependencies = [("reports", "0005_drop_tunings")]

    operations = [migrations.RunPython(drop_arguments, migrations.RunPython.noop)]
