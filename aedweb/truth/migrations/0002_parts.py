import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("truth", "0001_initial")]

    operations = [
        migrations.AddField("annotationfile", "unit", models.CharField(blank=True, max_length=40)),
        migrations.AddField("annotationfile", "parsed", models.BinaryField(default=b"")),
        migrations.AddField("annotationfile", "question", models.TextField(blank=True)),
        migrations.CreateModel(
            name="TruthPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(choices=[("uploaded", "Uploaded"), ("corrected", "Corrected")], max_length=10)),
                ("event_rows", models.JSONField(default=list)),
                ("labels", models.JSONField(default=list)),
                ("covered", models.JSONField(default=dict)),
                ("approximate", models.BooleanField(default=False)),
                ("filename", models.CharField(blank=True, max_length=255)),
                ("named", models.TextField(blank=True)),
                ("mapping", models.JSONField(default=dict)),
                ("warnings", models.JSONField(default=list)),
                ("file", models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="part", to="truth.annotationfile")),
                ("truth", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="truth.groundtruth")),
            ],
            options={"ordering": ["pk"]},
        ),
    ]
