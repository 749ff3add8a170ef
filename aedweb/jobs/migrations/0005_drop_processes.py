from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0004_writing'),
    ]

    operations = [
        migrations.RemoveField(
            model_name='worker',
            name='processes',
        ),
    ]
