from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [
        # The default lets a restore of an older backup add the column again.
        migrations.AlterField("indexed", "transcribed", models.BooleanField(default=False)),
        migrations.RemoveField("indexed", "transcribed"),
    ]
