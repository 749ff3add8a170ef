from django.db import migrations

MOVED = (
    "words_job",
    "transcript_job",
    "revision",
    "rules_json",
    "totals",
    "strip",
    "hot_spot_count",
)


class Migration(migrations.Migration):
    dependencies = [("analyses", "0003_move_facts")]

    operations = [
        migrations.RunSQL("DROP TABLE analyses_oldhotspot"),
        *(migrations.RemoveField("analysis", name) for name in MOVED),
    ]
