"""An entry's day becomes an air time. Its feed's next check supplies the time."""

from django.db import migrations, models


def days_to_text(apps, schema_editor):
    entries = apps.get_model("feeds", "Entry").objects
    for day in entries.exclude(date=None).order_by().values_list("date", flat=True).distinct():
        entries.filter(date=day).update(aired=day.isoformat())
    # Without its conditions, a feed is read even if it has not changed.
    for feed in apps.get_model("feeds", "Feed").objects.all():
        feed.conditions = {k: x for k, x in feed.conditions.items() if k == "language"}
        feed.save(update_fields=["conditions"])


class Migration(migrations.Migration):
    dependencies = [("feeds", "0006_entry_chapters")]

    operations = [
        migrations.AddField("entry", "aired", models.CharField(max_length=19, blank=True)),
        migrations.RunPython(days_to_text, migrations.RunPython.noop),
    ]
