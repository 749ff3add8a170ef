from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recordings", "0009_air_time")]

    operations = [
        migrations.RemoveField("recording", "date"),
        migrations.AlterField(
            "recording",
            "aired",
            models.CharField(max_length=19, null=True, blank=True, db_index=True),
        ),
    ]
