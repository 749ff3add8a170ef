from django.db import migrations

MOVED = ("anchor", "detected", "title", "starred", "dismissed", "trimmed", "added")


class Migration(migrations.Migration):
    dependencies = [("analyses", "0014_edits_become_clips")]

    operations = [migrations.RemoveField("hotspot", name) for name in MOVED]
