from django.db import migrations, models


def share_keys(apps, schema_editor):
    """Earlier migrations kept namesakes' keys apart by a second line."""
    people = apps.get_model("analyses", "Person").objects
    for pk, key in list(people.filter(key__contains="\n").values_list("pk", "key")):
        people.filter(pk=pk).update(key=key.partition("\n")[0])


class Migration(migrations.Migration):
    dependencies = [("analyses", "0016_separate_pooled_people")]

    operations = [
        migrations.AlterField("person", "key", models.TextField(db_index=True)),
        migrations.RunPython(share_keys, migrations.RunPython.noop),
    ]
