"""Turns the marks of tuning, and what each search replaced, into rows of thresholds."""

from collections import defaultdict

from django.db import migrations


def give_origins(apps, schema_editor):
    Threshold = apps.get_model("analyses", "Threshold")
    detectors = apps.get_model("detectors", "Detector").objects.in_bulk()
    recordings = set(apps.get_model("recordings", "Recording").objects.values_list("pk", flat=True))
    values = {(x.recording_id, x.detector_id, x.label): x.value for x in Threshold.objects.all()}
    marks = {
        (tuning.recording_id, tuning.detector_id, label): value
        for tuning in apps.get_model("reports", "Tuning").objects.all()
        for label, value in tuning.thresholds.items()
    }
    searches = defaultdict(list)
    for proposal in apps.get_model("reports", "Proposal").objects.order_by("-pk"):
        for recording, detector, label, *change in proposal.changes:
            if proposal.state != "proposed" and recording in recordings and detector in detectors:
                searches[recording, detector, label].append((proposal, *change))
        proposal.changes = [[*row[:3], row[4]] for row in proposal.changes]
        proposal.save(update_fields=["changes"])

    rows, last_version = [], {}
    for key in sorted({*values, *marks, *searches}):
        recording, detector, label = key[0], detectors[key[1]], key[2]
        defaults = {x["label"]: x["threshold"] for x in detector.rules_json.get("labels", ())}
        default = defaults.get(label)
        layers = _layers(values.get(key, default), default, marks.get(key), searches[key])
        if not detector.file:
            # A new version inherited the last one's value without its origin.
            earlier = last_version.get((recording, detector.engine, label))
            if earlier and layers and layers[-1] == (earlier[0][0], False, None):
                layers[-1:] = earlier
            last_version[recording, detector.engine, label] = layers
        where = {"recording_id": recording, "detector": detector, "label": label}
        rows += [
            Threshold(value=value, tuned=tuned, search_id=search, **where)
            for value, tuned, search in reversed(layers)
        ]
    Threshold.objects.all().delete()
    Threshold.objects.bulk_create(rows, batch_size=500)


def _layers(value, default, mark, searches):
    """The value, whether it is tuned and its search's job, from the one in force downwards."""
    layers = []
    for proposal, before, after, was_tuned in searches:
        # A search that was undone out of turn left its value behind, and can be undone again.
        if proposal.state == "undone" and not value == mark == after:
            continue
        if value != after:
            if value == default:
                break
            layers.append((value, value == mark, None))
        layers.append((after, True, proposal.job_id))
        value, mark = default if before is None else before, was_tuned
    if value is not None and (value != default or value == mark):
        layers.append((value, value == mark, None))
    return layers


class Migration(migrations.Migration):
    dependencies = [("reports", "0003_names_and_jobs"), ("analyses", "0011_threshold_origin")]

    operations = [migrations.RunPython(give_origins)]
