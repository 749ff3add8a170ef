"""The Library's offer to transcribe the recordings of which only the hot spots have words."""

from django.contrib import messages
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from aedweb.analyses.transcribing import request_transcript
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.queue import enqueue, name_of
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording, Show

DECLINED = "declined_transcripts"


def untranscribed() -> QuerySet[Recording]:
    """Without those that are on their way, or whose show wants no whole transcripts."""
    recordings = Recording.objects.filter(summary__transcribed=False)
    waiting = recordings.exclude(transcript_job__state__in=ACTIVE)
    return waiting.exclude(show__transcribes=Show.HOT_SPOTS)


def transcribe_library(run: Run) -> None:
    """A job, since queueing thousands of transcripts is too slow for a request."""
    progress, waiting = run.progress("Queueing"), list(untranscribed().values_list("pk", flat=True))
    for done, pk in enumerate(waiting):
        progress(done / len(waiting))
        for recording in untranscribed().filter(pk=pk):
            request_transcript(recording, automatic=True)


@require_http_methods(["GET", "HEAD", "POST"])
def offer(request: HttpRequest) -> HttpResponse:
    queued = Job.objects.filter(name=name_of(transcribe_library), state__in=ACTIVE).exists()
    if request.method != "POST":
        if queued or request.session.get(DECLINED):
            return HttpResponse()
        figures = untranscribed().aggregate(count=Count("pk"), seconds=Sum("duration"))
        return render(request, "library/untranscribed.html", figures)
    if "later" in request.POST:
        request.session[DECLINED] = True
    elif not queued:
        enqueue(transcribe_library, title="Transcribe the library", lane=Lane.WORDS)
        messages.success(request, "They will be transcribed in the background.")
    return redirect("library:library")
