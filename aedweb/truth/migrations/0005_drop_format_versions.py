from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("truth", "0004_light_truth")]

    operations = [
        migrations.RemoveField("groundtruth", "format_version"),
        migrations.RemoveField("showmapping", "format_version"),
    ]
