import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0012_correction_amends")]

    operations = [
        migrations.CreateModel(
            name="Clip",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("parts", models.JSONField()),
                ("title", models.CharField(blank=True, max_length=255)),
                ("starred", models.BooleanField(default=False)),
                ("dismissed", models.BooleanField(default=False)),
                ("kind", models.CharField(default="reaction", max_length=16)),
                ("suggested", models.JSONField(null=True)),
                ("score", models.FloatField(default=0)),
                ("reason", models.TextField(blank=True)),
                ("recording", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="clips", to="recordings.recording")),
            ],
            options={"ordering": ["id"]},
        ),
        migrations.AddField(
            model_name="hotspot",
            name="clip",
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="card", to="analyses.clip"),
        ),
    ]
