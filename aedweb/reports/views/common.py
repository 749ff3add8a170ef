from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import HttpResponseClientRefresh

from aedweb.jobs.models import ACTIVE, Job, Lane, Worker
from aedweb.reports.models import Report


def report_with(pk: int) -> Report:
    return get_object_or_404(Report.objects.select_related("job"), pk=pk)


def progress_of(job: Job) -> dict[str, Any]:
    """What reports/parts/progress.html shows."""
    if not Worker.objects.alive().exists():
        stage = "Queued, but no worker is running"
    elif awaited := job.after.filter(state__in=ACTIVE).count():
        total = job.after.count()
        what = "analyses" if job.after.filter(lane=Lane.ANALYSIS).exists() else "other work"
        stage = f"{job.stage or f'Waiting for {what}'}: {total - awaited} of {total} done"
        return {"stage": stage, "share": 1 - awaited / total}
    else:
        stage = job.stage or "Queued"
    return {"stage": stage, "share": job.progress}


def poll(request: HttpRequest, job: Job | None) -> HttpResponse:
    """The job's progress, or once it is over, word to load the page again."""
    if not (job and job.active):
        return HttpResponseClientRefresh()
    return render(request, "reports/parts/progress.html", progress_of(job) | {"url": request.path})
