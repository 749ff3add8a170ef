"""A search outlives its recording, and a saved repeat knows the steps that altered it."""

from django.db import migrations, models


def link_amendments(apps, schema_editor):
    corrections = apps.get_model("analyses", "Correction").objects
    saved = apps.get_model("sounds", "Repeat").objects.exclude(correction=None)
    corrections.filter(pk__in=saved.values("correction")).update(author=None)
    steps = corrections.filter(recording__in=saved.values("recording"), removed__isnull=False)
    for step in list(steps.order_by("pk")):
        old = step.removed
        middle = (old["start"] + old["end"]) / 2
        earlier = corrections.filter(
            recording=step.recording_id, pk__lt=step.pk, added__label=old["label"]
        )
        for other in earlier.order_by("-pk"):
            if other.added["start"] <= middle <= other.added["end"]:
                corrections.filter(pk=step.pk).update(amends=other.amends_id or other.pk)
                break


class Migration(migrations.Migration):
    dependencies = [("analyses", "0012_correction_amends"), ("sounds", "0001_initial")]

    operations = [
        migrations.RemoveField("soundsearch", "labelled_by"),
        migrations.AlterField(
            "soundsearch",
            "recording",
            models.ForeignKey("recordings.recording", models.SET_NULL, null=True, related_name="+"),
        ),
        migrations.RunPython(link_amendments),
    ]
