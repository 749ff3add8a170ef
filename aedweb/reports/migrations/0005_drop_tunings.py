from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("reports", "0004_tunings_become_origins")]

    operations = [migrations.DeleteModel("Tuning"), migrations.RemoveField("proposal", "state")]
