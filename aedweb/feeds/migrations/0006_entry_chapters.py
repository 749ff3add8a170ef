from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feeds", "0005_language_hints")]

    operations = [
        migrations.AddField("entry", "chapters", models.JSONField(default=list)),
        migrations.AddField("entry", "chapters_url", models.TextField(blank=True)),
        migrations.AddField("entry", "duration", models.FloatField(null=True)),
    ]
