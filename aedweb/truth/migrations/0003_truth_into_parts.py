"""Each ground truth becomes its own first part."""

from typing import Any

from django.db import migrations

_MOVED = ("source", "event_rows", "labels", "approximate", "file_id", "filename", "named", "mapping")


def into_parts(apps: Any, schema_editor: Any) -> None:
    parts = apps.get_model("truth", "TruthPart").objects
    for truth in apps.get_model("truth", "GroundTruth").objects.filter(parts=None).iterator(20):
        # No spans meant the whole recording, which is now an open end.
        covered = dict.fromkeys(truth.labels, truth.span_rows or [[0.0, None]])
        moved = {name: getattr(truth, name) for name in _MOVED}
        parts.create(truth=truth, covered=covered, warnings=truth.file_warnings, **moved)


class Migration(migrations.Migration):
    dependencies = [("truth", "0002_parts")]

    operations = [migrations.RunPython(into_parts, migrations.RunPython.noop)]
