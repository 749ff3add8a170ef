"""People's edits now lie beside the rows that are derived from them, in `analyses`."""

from django.db import migrations

MOVED = ("Correction", "EditState", "HotSpotEdit", "ListedHotSpot", "SpeakerName")


class Migration(migrations.Migration):
    dependencies = [("episodes", "0001_initial"), ("analyses", "0003_move_facts")]

    operations = [migrations.DeleteModel(name) for name in MOVED]
