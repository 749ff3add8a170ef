from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("search", "0004_vocabulary")]

    operations = [
        migrations.AddField("indexed", "codes", models.BinaryField(default=b"")),
        # This leaves every recording to be indexed again.
        migrations.RunSQL("UPDATE search_indexed SET languages = ''", migrations.RunSQL.noop),
    ]
