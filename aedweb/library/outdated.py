"""The Library's offer to analyse again what an older version of a built-in detector made."""

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Analysis
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.queue import enqueue, name_of
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording

# Holds the newest outdated detector whose offer this login has put aside.
DECLINED = "declined_reanalysis"


def outdated_analyses() -> QuerySet[Analysis]:
    """Those that are shown, unless another analysis of the recording is on its way."""
    under_way = Analysis.objects.filter(recording=OuterRef("recording"), job__state__in=ACTIVE)
    old = Analysis.objects.current().filter(detector__in=Detector.objects.outdated())
    return old.exclude(Exists(under_way))


def renew_analyses(run: Run) -> None:
    """A job, since queueing thousands of analyses is too slow for a request."""
    progress = run.progress("Queueing")
    waiting = list(outdated_analyses().order_by("-recording").values_list("recording", flat=True))
    for done, pk in enumerate(waiting):
        progress(done / len(waiting))
        with transaction.atomic():
            recording = Recording.objects.locked().filter(pk=pk).first()
            # It may have been deleted or analysed meanwhile.
            if recording and (old := outdated_analyses().filter(recording=pk).first()):
                reanalyse(recording, old.detector.latest, bulk=True)


@require_http_methods(["GET", "HEAD", "POST"])
def offer(request: HttpRequest) -> HttpResponse:
    newest = Detector.objects.outdated().aggregate(pk=Max("pk"))["pk"]
    queued = Job.objects.filter(name=name_of(renew_analyses), state__in=ACTIVE).exists()
    if request.method != "POST":
        if queued or request.session.get(DECLINED) == newest:
            return HttpResponse()
        old = outdated_analyses().aggregate(count=Count("pk"), seconds=Sum("recording__duration"))
        return render(request, "library/outdated.html", old)
    if "later" in request.POST:
        request.session[DECLINED] = newest
    elif not queued:
        enqueue(renew_analyses, title="Re-analyse older results", lane=Lane.ANALYSIS, bulk=True)
        messages.success(request, "They will be analysed again in the background.")
    return redirect("library:library")
