"""The pages of Find this sound."""

from django.core.exceptions import ValidationError
from django.db.models import Count, F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from aedweb.analyses.models import NAME_LENGTH
from aedweb.common.forms import LineField, go_to, paged, valid
from aedweb.episodes.changes.base import SpanForm
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from aedweb.sounds.models import Repeat, SoundSearch
from aedweb.sounds.repeats import restore, search_again, set_label, start_search
from aedweb.truth.annotations import spellings_in_use
from detection.core.events import SILENCE, SPEECH

PAGE_SIZE = 50


def searches(request: HttpRequest) -> HttpResponse:
    rows = SoundSearch.objects.select_related("recording", "job")
    return render(request, "sounds/list.html", {"page": paged(request, rows, PAGE_SIZE)})


def find(request: HttpRequest, pk: int) -> HttpResponse:
    from detection.features.fingerprints import LONGEST, SHORTEST

    recording = get_object_or_404(Recording, pk=pk)
    span = valid(SpanForm(request.POST)).span_within(recording.duration or 0)
    if not SHORTEST <= round(span.duration, 2) <= LONGEST:
        raise ValidationError(f"Select between {SHORTEST:g} and {LONGEST:g} seconds.")
    return go_to(request, reverse("sounds:search", args=[start_search(recording, span).pk]))


def search(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(SoundSearch.objects.select_related("recording", "job"), pk=pk)
    newest = F("recording__aired").desc(nulls_last=True), "-recording", "start"
    repeats = found.repeats.select_related("recording__show").order_by(*newest)
    page = paged(request, repeats, PAGE_SIZE)
    kept = found.repeats.kept()
    context = {
        "search": found,
        "example": found.example,
        "page": page,
        "kept": kept.in_bulk([repeat.pk for repeat in page]),
        **kept.aggregate(
            count=Count("pk"),
            recordings=Count("recording", distinct=True),
            unlabelled=Count("pk", filter=Q(correction=None)),
        ),
    }
    return render(request, "sounds/search.html", context)


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    found = SoundSearch.objects.filter(pk=pk).first()
    if not (found and found.busy):
        return HttpResponseClientRefresh()
    return render(request, "sounds/progress.html", {"search": found})


def again(request: HttpRequest, pk: int) -> HttpResponse:
    search_again(get_object_or_404(SoundSearch, pk=pk))
    return redirect("sounds:search", pk)


def label(request: HttpRequest, pk: int) -> HttpResponse:
    """It joins any lane of that label, as when correcting, but may respell its own."""
    found = get_object_or_404(SoundSearch, pk=pk)
    typed = LineField(required=False, max_length=NAME_LENGTH).clean(request.POST.get("label"))
    own = found.repeats.filter(correction__isnull=False).values_list("correction", flat=True)
    spell = spellings_in_use(ignoring=own)
    spell.of_labels(SoundSearch.objects.exclude(pk=pk).values_list("label", flat=True))
    if (spelt := spell(" ".join(typed.split()))) in (SPEECH, SILENCE):
        raise ValidationError("That would replace the speakers or the pauses. Choose another.")
    set_label(found, spelt)
    return go_to(request, reverse("sounds:search", args=[pk]))


def judge(request: HttpRequest, pk: int, repeat_id: int) -> HttpResponse:
    repeat = get_object_or_404(Repeat, search=pk, pk=repeat_id)
    Repeat.objects.filter(pk=repeat_id).update(rejected="rejected" in request.POST)
    if "rejected" not in request.POST:
        restore(repeat)
    if repeat.search.label:
        set_label(repeat.search, repeat.search.label)
    page = reverse("sounds:search", args=[pk], query=request.GET, fragment=f"repeat-{repeat_id}")
    return redirect(page)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """Events that were saved stay, as corrections of their recordings."""
    found = get_object_or_404(SoundSearch, pk=pk)
    Job.objects.filter(pk=found.job_id or 0).delete()
    found.delete()
    return redirect("sounds:searches")
