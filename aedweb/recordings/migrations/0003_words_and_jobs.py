import django.db.models.deletion
from django.db import migrations, models


def job():
    return models.ForeignKey(
        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
    )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_names"), ("recordings", "0002_date_and_source")]

    operations = [
        migrations.AddField(
            "recording", "speaker_count", models.PositiveSmallIntegerField(blank=True, null=True)
        ),
        migrations.AddField("recording", "playback_job", job()),
        migrations.AddField("recording", "words_job", job()),
        migrations.AddField("recording", "transcript_job", job()),
        migrations.CreateModel(
            name="TranscriptPiece",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="transcript_pieces",
                        to="recordings.recording",
                    ),
                ),
                ("outdated", models.BooleanField(default=False)),
                ("language", models.CharField(blank=True, max_length=8)),
                ("spans", models.JSONField()),
                ("words", models.JSONField()),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
