import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recordings", "0005_extra_voices")]

    operations = [
        migrations.AddField("show", "language_hint", models.CharField(blank=True, max_length=8)),
        migrations.AddField("show", "quality", models.CharField(default="usual", max_length=8)),
        migrations.AddField("transcriptpiece", "made_by", models.JSONField(default=list)),
        migrations.AddField("transcriptpiece", "warnings", models.JSONField(default=list)),
        migrations.CreateModel(
            name="TranscriptFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.BinaryField()),
                ("from_feed", models.BooleanField(default=False)),
                (
                    "recording",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="recordings.recording",
                    ),
                ),
            ],
        ),
    ]
