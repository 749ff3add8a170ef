from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("search", "0002_summary_knows_transcribed")]

    operations = [
        # The default lets the migration be undone.
        migrations.AlterField("indexed", "sentences", models.CharField(max_length=50, default="")),
        migrations.RemoveField("indexed", "sentences"),
    ]
