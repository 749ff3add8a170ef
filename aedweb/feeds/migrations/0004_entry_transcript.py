from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feeds", "0003_hide_secrets")]

    operations = [migrations.AddField("entry", "transcript", models.TextField(blank=True))]
