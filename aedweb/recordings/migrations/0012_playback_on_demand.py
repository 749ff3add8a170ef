from django.db import migrations


def drop_waiting_copies(apps, schema_editor):
    """A copy is now made when someone needs it."""
    apps.get_model("jobs", "Job").objects.filter(name="make_playback").delete()


class Migration(migrations.Migration):
    dependencies = [("recordings", "0011_references")]

    operations = [
        migrations.RemoveField("recording", "playback_job"),
        migrations.RunPython(drop_waiting_copies, migrations.RunPython.noop),
    ]
