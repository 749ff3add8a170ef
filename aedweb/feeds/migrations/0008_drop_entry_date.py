from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("feeds", "0007_entry_air_time")]

    operations = [migrations.RemoveField("entry", "date")]
