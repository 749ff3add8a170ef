from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("analyses", "0009_extra_voices")]

    operations = [migrations.RenameField("speaker", "centre", "embedding")]
