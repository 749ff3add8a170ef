from django.db import migrations

_MOVED = ("event_rows", "span_rows", "file", "named", "mapping", "file_warnings")


class Migration(migrations.Migration):
    dependencies = [("truth", "0003_truth_into_parts")]

    operations = [migrations.RemoveField("groundtruth", name) for name in _MOVED]
