"""The page that shows what better thresholds would change, applies them and undoes that."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from aedweb.jobs import queue
from aedweb.reports import tuning
from aedweb.reports.models import Proposal, ReportError
from aedweb.reports.views.common import poll, progress_of, report_with


@require_POST
def propose(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        proposal = tuning.propose(report_with(pk), moves_hand_set="hand_set" in request.POST)
    except ReportError as error:
        messages.error(request, str(error))
        return redirect("reports:report", pk)
    return redirect("reports:proposal", proposal.pk)


@require_safe
def show(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = _get(pk)
    episodes = [episode for each in proposal.detectors for episode in each["episodes"]]
    context = progress_of(proposal.job) | {
        "proposal": proposal,
        "is_current": bool(proposal.basis) and tuning.is_current(proposal),
        "redrawn": sum(bool(x["moves"] and x["is_shown"]) for x in episodes),
        "not_shown": any(x["moves"] and not x["is_shown"] for x in episodes),
        "kept": sum(len(x["kept"]) for x in episodes),
        "overwritten": sum(by_hand for x in episodes for *_, by_hand in x["moves"]),
    }
    return render(request, "reports/proposal.html", context)


@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = Proposal.objects.filter(pk=pk).first()
    return poll(request, proposal.job if proposal else None)


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    queue.cancel((proposal := _get(pk)).job)
    return (
        redirect("reports:report", proposal.report_id)
        if proposal.report_id
        else redirect("reports:list")
    )


@require_POST
def apply(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        tuning.apply(_get(pk))
    except ReportError as error:
        messages.error(request, f"Nothing was changed. {error}")
    return redirect("reports:proposal", pk)


@require_POST
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        kept = tuning.undo(_get(pk))
    except ReportError as error:
        messages.info(request, f"Nothing was changed. {error}")
    else:
        if kept:
            moved = "Thresholds that were moved since, by hand or by a later search,"
            messages.warning(request, f"This search was undone. {moved} stay as they are: {kept}.")
        else:
            messages.success(request, "This search was undone: the earlier thresholds are back.")
    return redirect("reports:proposal", pk)


def _get(pk: int) -> Proposal:
    return get_object_or_404(Proposal.objects.select_related("job"), pk=pk)
