from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0019_writing")]

    operations = [
        migrations.AddField("clip", "untightened", models.JSONField(null=True)),
        migrations.AddField("clip", "edges", models.JSONField(null=True)),
    ]
