"""Gives each detector the hash of its weights and its default rules."""

from pathlib import Path

from django.db import migrations, models

from detection.core.errors import ModelError
from detection.core.detector import Weights

RULE_FIELDS = ("label", "threshold", "hold", "smoothing", "max_gap", "min_length")
# The weights of 0.1, which an upgrade has already replaced: hash, exclusive labels and rules.
RELEASED = {
    "neural": (
        "ec683af0127321195b4fc06faf1f902749d9ade46698778ccc5f76ffc3a36498",
        [],
        [
            ("speech", 0.5, 1.0, 0.3, 0.4, 0.3),
            ("music", 0.8, 0.6, 0.5, 0.5, 2.0),
            ("laughter", 0.5, 0.6, 0.3, 0.4, 0.3),
            ("applause", 0.5, 0.6, 0.3, 0.4, 0.3),
            ("reactive_token", 0.1, 0.5, 0.3, 0.2, 0.3),
            ("water", 0.5, 0.6, 5.0, 1.0, 2.0),
            ("wind", 0.8, 0.6, 1.5, 1.0, 2.0),
            ("engine", 0.7, 0.3, 1.5, 1.0, 2.0),
        ],
    ),
    "svm": (
        "b45d946b269b1b82d58a9f136422be6a836e6cc690b6218ad1cac515709b5fdc",
        ["music", "applause", "water", "wind", "engine"],
        [
            ("speech", 0.623, 1.0, 1.0, 0.0, 0.0),
            ("music", 0.439, 1.0, 5.0, 0.0, 0.0),
            ("applause", 0.336, 1.0, 3.0, 0.0, 0.0),
            ("water", 0.137, 1.0, 7.0, 0.0, 0.0),
            ("wind", 0.204, 1.0, 7.0, 0.0, 0.0),
            ("engine", 0.222, 1.0, 7.0, 0.0, 0.0),
        ],
    ),
    "bic": (
        "cd8851ffb8aa2bfd676bbbc1fd70e81df41f8296ad33fc9782831240c69ef0c8",
        [],
        [
            ("speech", 0.5, 1.0, 0.3, 0.4, 0.3),
            ("music", 0.5, 0.6, 3.0, 1.0, 2.0),
            ("laughter", 0.2, 0.6, 0.3, 0.4, 0.3),
            ("reactive_token", 0.05, 1.0, 0.3, 0.4, 0.3),
        ],
    ),
}


def _rules(exclusive, rows):
    labels = [dict(zip(RULE_FIELDS, row, strict=True)) for row in rows]
    return {"labels": labels, "exclusive": exclusive, "speaker_count": None}


def name_versions(apps, schema_editor):
    for detector in apps.get_model("detectors", "Detector").objects.all():
        if not detector.file:
            detector.sha256, *rules = RELEASED[detector.engine]
            detector.rules_json = _rules(*rules)
        else:
            try:
                weights = Weights.load(Path(detector.file.path))
                detector.sha256, detector.rules_json = weights.sha256, weights.rules.to_json()
            except (ModelError, OSError):
                # One lost file must not stop the upgrade. Its analyses know the labels.
                detector.rules_json = _rules_of_an_analysis(apps, detector)
        detector.save()


def _rules_of_an_analysis(apps, detector):
    analyses = apps.get_model("analyses", "Analysis").objects.filter(detector=detector)
    analysis = analyses.exclude(finished_at=None).first()
    return analysis.rules_json | {"speaker_count": None} if analysis else _rules([], [])


class Migration(migrations.Migration):
    dependencies = [("detectors", "0001_initial"), ("analyses", "0001_initial")]

    operations = [
        migrations.RemoveConstraint("detector", "one_builtin_per_engine"),
        migrations.AddField(
            "detector",
            "sha256",
            models.CharField(default="", max_length=64),
            preserve_default=False,
        ),
        migrations.AddField("detector", "rules_json", models.JSONField(default=dict)),
        migrations.AddConstraint(
            "detector",
            models.UniqueConstraint(
                condition=models.Q(("file", ""), ("retired", False)),
                fields=("engine",),
                name="one_current_builtin_per_engine",
            ),
        ),
        migrations.RunPython(name_versions),
    ]
