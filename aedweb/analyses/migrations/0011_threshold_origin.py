from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0010_embedding"), ("jobs", "0002_names")]

    operations = [
        migrations.RemoveConstraint("threshold", "one_threshold"),
        migrations.AddField("threshold", "tuned", models.BooleanField(default=False)),
        migrations.AddField(
            "threshold",
            "search",
            models.ForeignKey("jobs.job", models.SET_NULL, null=True, related_name="thresholds"),
        ),
    ]
