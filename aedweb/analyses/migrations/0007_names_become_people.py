"""Each name that was typed becomes a person of its show, spelled as it was first."""

from django.db import migrations


def make_people(apps, schema_editor):
    speakers, people, summaries, edits = (
        apps.get_model("analyses", model).objects
        for model in ("Speaker", "Person", "Summary", "SpeakerEdit")
    )
    edits.all().delete()
    for pk in list(speakers.exclude(name="").order_by("id").values_list("pk", flat=True)):
        row = speakers.get(pk=pk)
        # Keys are unique until a later migration, which drops the second line.
        place = row.recording.show_id or -row.recording_id
        key = " ".join(row.name.casefold().split()) + f"\n{place}"
        person, _ = people.get_or_create(key=key, defaults={"name": row.name})
        first = speakers.filter(recording=row.recording_id, person=person).first()
        if first is None:
            speakers.filter(pk=pk).update(person=person)
        elif not (row.merged_into_id or first.merged_into_id):
            (speakers.filter(pk=pk) | speakers.filter(merged_into=pk)).update(merged_into=first)
        summaries.filter(pk=row.recording_id).update(stale=True)


class Migration(migrations.Migration):
    dependencies = [("analyses", "0006_people")]

    operations = [migrations.RunPython(make_people)]
