from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0011_threshold_origin")]

    operations = [
        migrations.AddField(
            "correction",
            "amends",
            models.ForeignKey(
                "analyses.correction", models.SET_NULL, null=True, related_name="amendments"
            ),
        ),
    ]
