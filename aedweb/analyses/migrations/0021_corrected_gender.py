from django.db import migrations, models


def count_again(apps, schema_editor):
    """All of a speaker's talk now has one gender, also where it was merged or added."""
    merged = apps.get_model("analyses", "Speaker").objects.exclude(merged_into=None)
    added = apps.get_model("analyses", "Correction").objects.filter(added__label="speech")
    summaries = apps.get_model("analyses", "Summary").objects
    for rows in (merged, added):
        summaries.filter(recording__in=rows.values("recording")).update(stale=True)


class Migration(migrations.Migration):

    dependencies = [
        ('analyses', '0020_cuts'),
    ]

    operations = [
        migrations.AlterModelOptions(
            name='analysis',
            options={'ordering': ['id']},
        ),
        migrations.AlterModelOptions(
            name='person',
            options={'ordering': ['key']},
        ),
        migrations.AlterModelOptions(
            name='summary',
            options={},
        ),
        migrations.AddField(
            model_name='person',
            name='corrected_gender',
            field=models.CharField(blank=True, choices=[('female', 'Woman'), ('male', 'Man'), ('unknown', 'Neither or unknown')], db_default='', max_length=8),
        ),
        migrations.AddField(
            model_name='speaker',
            name='corrected_gender',
            field=models.CharField(blank=True, choices=[('female', 'Woman'), ('male', 'Man'), ('unknown', 'Neither or unknown')], db_default='', max_length=8),
        ),
        migrations.AlterField(
            model_name='speaker',
            name='gender',
            field=models.CharField(blank=True, choices=[('female', 'Woman'), ('male', 'Man'), ('unknown', 'Neither or unknown')], max_length=8),
        ),
        migrations.RunPython(count_again, migrations.RunPython.noop),
    ]
