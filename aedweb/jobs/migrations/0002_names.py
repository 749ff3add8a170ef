"""Jobs are stored by name instead of by import path, and can wait."""

from django.db import migrations, models

LANES = ("analysis", "words", "report", "render", "fetch", "long", "background")
NAMES = {
    "aedweb.analyses.measuring.analyse": "analyse",
    "aedweb.analyses.transcribing.transcribe": "transcribe",
    "aedweb.reports.scoring.score_report": "score_report",
    "aedweb.training.fitting.train": "train",
}


def name_jobs(apps, schema_editor):
    jobs = apps.get_model("jobs", "Job").objects
    for path, name in NAMES.items():
        jobs.filter(name=path).update(name=name)
    jobs.filter(name="score_report").update(lane="report")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RenameField("job", "function", "name"),
        migrations.AddField("job", "scheduled", models.BooleanField(default=False)),
        migrations.AddField("job", "not_before", models.DateTimeField(null=True)),
        migrations.AddField(
            "job", "after", models.ManyToManyField(related_name="awaited_by", to="jobs.job")
        ),
        migrations.AlterField(
            "job",
            "lane",
            models.CharField(choices=[(lane, lane.title()) for lane in LANES], max_length=16),
        ),
        migrations.AddConstraint(
            "job",
            models.UniqueConstraint(
                condition=models.Q(("scheduled", True)), fields=("name",), name="one_job_a_schedule"
            ),
        ),
        migrations.RunPython(name_jobs),
    ]
