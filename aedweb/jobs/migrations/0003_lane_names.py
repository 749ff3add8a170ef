from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0002_names'),
    ]

    operations = [
        migrations.AlterField(
            model_name='job',
            name='lane',
            field=models.CharField(choices=[('analysis', 'Analyses'), ('words', 'Words of hot spots'), ('report', 'Reports'), ('render', 'Clips and videos'), ('fetch', 'Feeds'), ('long', 'Training and whole transcripts'), ('background', 'Background work')], max_length=16),
        ),
    ]
