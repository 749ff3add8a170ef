from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reports", "0007_redraw_becomes_rebuild")]

    operations = [
        # Earlier reports left out the recordings without output.
        migrations.AddField(
            "report",
            "missing",
            models.CharField(blank=True, default="skip", max_length=4),
            preserve_default=False,
        ),
        migrations.AddField("uploadedsystem", "mapping", models.JSONField(default=dict)),
    ]
