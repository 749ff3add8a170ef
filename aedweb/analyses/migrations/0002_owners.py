"""The tables in which each fact has one owner. The next two migrations fill them and tidy up."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analyses", "0001_initial"),
        ("detectors", "0002_versions"),
        ("recordings", "0003_words_and_jobs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField("analysis", "events_from", models.JSONField(default=dict)),
        migrations.AddField("event", "correction", models.CharField(blank=True, max_length=8)),
        # A plain copy, because a renamed table would keep the names that the new one's indexes need.
        migrations.RunSQL("CREATE TABLE analyses_oldhotspot AS SELECT * FROM analyses_hotspot"),
        migrations.DeleteModel("HotSpot"),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "recording",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="recordings.recording",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("stale", models.BooleanField(db_index=True, default=False)),
                ("hot_spot_count", models.PositiveIntegerField(default=0)),
                ("speech", models.FloatField(default=0)),
                ("female", models.FloatField(default=0)),
                ("male", models.FloatField(default=0)),
                ("music", models.FloatField(default=0)),
                ("music_under_speech", models.FloatField(default=0)),
                ("reactions", models.FloatField(default=0)),
                ("totals", models.JSONField(default=dict)),
                ("strip", models.JSONField(default=list)),
            ],
            options={
                "verbose_name_plural": "summaries",
            },
        ),
        migrations.CreateModel(
            name="Speaker",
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
                        related_name="speakers",
                        to="recordings.recording",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=80)),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="merged",
                        to="analyses.speaker",
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("number", models.PositiveIntegerField(default=0)),
                ("voice", models.CharField(blank=True, max_length=16)),
                ("title", models.CharField(blank=True, max_length=80)),
                ("seconds", models.FloatField(default=0)),
                ("gender", models.CharField(blank=True, max_length=8)),
                (
                    "detector",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="detectors.detector",
                    ),
                ),
                ("centre", models.BinaryField(default=b"")),
                ("turns", models.JSONField(default=list)),
                ("others", models.JSONField(default=list)),
            ],
            options={
                "ordering": ["number", "id"],
            },
        ),
        migrations.CreateModel(
            name="Sentence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("text", models.TextField(blank=True)),
                (
                    "speaker",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="analyses.speaker",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sentences",
                        to="recordings.recording",
                    ),
                ),
                ("words", models.JSONField()),
            ],
            options={
                "ordering": ["start", "id"],
                "indexes": [
                    models.Index(
                        fields=["recording", "start"], name="analyses_se_recordi_f7d33f_idx"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HotSpot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("text", models.TextField(blank=True)),
                (
                    "speaker",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="analyses.speaker",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hot_spots",
                        to="recordings.recording",
                    ),
                ),
                ("kind", models.CharField(default="reaction", max_length=16)),
                ("score", models.FloatField(db_index=True, default=0)),
                ("why", models.TextField(blank=True)),
                ("anchor", models.JSONField(null=True)),
                ("detected", models.JSONField(null=True)),
                ("reactions", models.JSONField(default=list)),
                ("reaction_labels", models.CharField(blank=True, max_length=100)),
                ("punch_line", models.JSONField(null=True)),
                ("title", models.CharField(blank=True, max_length=255)),
                ("starred", models.BooleanField(default=False)),
                ("dismissed", models.BooleanField(default=False)),
                ("trimmed", models.BooleanField(default=False)),
                ("added", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["-score", "start", "id"],
            },
        ),
        migrations.CreateModel(
            name="Correction",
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
                        related_name="corrections",
                        to="recordings.recording",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("removed", models.JSONField(null=True)),
                ("added", models.JSONField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Threshold",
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
                        related_name="thresholds",
                        to="recordings.recording",
                    ),
                ),
                (
                    "detector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="detectors.detector",
                    ),
                ),
                ("label", models.TextField()),
                ("value", models.FloatField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("recording", "detector", "label"), name="one_threshold"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SpeakerEdit",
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
                        related_name="speaker_edits",
                        to="recordings.recording",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("action", models.CharField(max_length=16)),
                ("speakers", models.JSONField()),
                ("count", models.PositiveSmallIntegerField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
