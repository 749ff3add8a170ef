from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0007_names_become_people")]

    operations = [
        migrations.RemoveField("speaker", "name"),
        migrations.RemoveField("speakeredit", "speakers"),
        migrations.AddConstraint(
            "speaker",
            models.UniqueConstraint(fields=("recording", "person"), name="one_speaker_a_person"),
        ),
    ]
