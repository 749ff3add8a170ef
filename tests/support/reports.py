"""Making reports in this process, and reading them."""

from django.urls import reverse

from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import run_next
from aedweb.reports.actions import create_report
from aedweb.reports.models import Report


def run_jobs_without_transcribing():
    while True:
        Job.objects.filter(lane__in=[Lane.WORDS, Lane.BACKGROUND]).delete()
        if not run_next("tests"):
            return


def scored(*arguments, **options):
    create_report(*arguments, **options)
    return newest()


def newest():
    run_jobs_without_transcribing()
    report = Report.objects.first()
    assert report.job.state == "done", report.job.error
    return report


def figures(report, metric="overlap", detector=0):
    return report.results["detectors"][detector]["figures"][metric]


def page_of(client, report):
    return client.get(reverse("reports:report", args=[report.pk])).text


def fetch(client, report, kind):
    return client.get(reverse("reports:download", args=[report.pk, kind])).text
