from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clips", "0001_initial")]

    operations = [
        migrations.AddField("video", "cuts", models.JSONField(default=list)),
        migrations.AlterField("video", "digest", models.TextField(blank=True)),
    ]
