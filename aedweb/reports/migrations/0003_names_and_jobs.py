from django.db import migrations


def name_what_was_scored(apps, schema_editor):
    reports, parts = (apps.get_model("reports", x).objects for x in ("Report", "ScoredRecording"))
    recordings = apps.get_model("recordings", "Recording").objects
    detectors = dict(apps.get_model("detectors", "Detector").objects.values_list("pk", "name"))
    for pk in list(reports.values_list("pk", flat=True)):
        report = reports.get(pk=pk)
        titles = dict(recordings.filter(pk__in=report.recording_ids).values_list("pk", "title"))
        for summary in parts.filter(report=report).values_list("summary", flat=True):
            titles[summary["id"]] = summary["title"]
        known = detectors | {x["id"]: x["name"] for x in report.results.get("detectors", ())}
        names = {f"recording {id}": title for id, title in titles.items()}
        names |= {f"detector {id}": known[id] for id in report.detector_ids if id in known}
        reports.filter(pk=pk).update(names=names)


def score_without_changing_thresholds(apps, schema_editor):
    for job in apps.get_model("jobs", "Job").objects.filter(name="score_report"):
        job.arguments.pop("thresholds", None)
        job.save(update_fields=["arguments"])


class Migration(migrations.Migration):
    dependencies = [("reports", "0002_systems_and_proposals"), ("detectors", "0002_versions")]

    operations = [
        migrations.RunPython(name_what_was_scored),
        migrations.RunPython(score_without_changing_thresholds),
    ]
