"""The Library's offers become actions on a selection, and one job rebuilds what is stale."""

from django.db import migrations

ACTIONS = {"renew_analyses": "renew", "transcribe_library": "catch_up"}


def rename_jobs(apps, schema_editor):
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(name="follow_people").update(name="rebuild_stale")
    # An action leaves out the recordings that do not need it.
    recordings = apps.get_model("recordings", "Recording").objects
    ids = list(recordings.order_by("-pk").values_list("pk", flat=True))
    for name, action in ACTIONS.items():
        arguments = {"ids": ids, "action": action, "detector_id": None}
        jobs.filter(name=name).update(name="act_on_many", arguments=arguments)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_names"), ("recordings", "0005_extra_voices")]

    operations = [migrations.RunPython(rename_jobs)]
