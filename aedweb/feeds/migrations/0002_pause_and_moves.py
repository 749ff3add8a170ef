from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feeds", "0001_initial")]

    operations = [
        migrations.RenameField("feed", "paused_until", "retry_at"),
        migrations.AddField("feed", "paused", models.BooleanField(default=False)),
        migrations.AddField("feed", "title", models.TextField(blank=True)),
        migrations.AddField("feed", "former_address", models.TextField(blank=True)),
        migrations.AddField("entry", "retry_at", models.DateTimeField(null=True)),
    ]
