"""The page of uploaded systems."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.common.errors import error_response
from aedweb.common.forms import go_to, refusal
from aedweb.reports.forms import SystemForm
from aedweb.reports.models import UploadedSystem
from aedweb.reports.systems import counted, delete_system, split_labels, upload_system
from detection.core.errors import DetectionError

PAGE_SIZE = 25


@require_safe
def list_systems(request: HttpRequest) -> HttpResponse:
    page = Paginator(counted(), PAGE_SIZE).get_page(request.GET.get("page"))
    reading = any(system.job and system.job.active for system in page)
    context = {"page": page, "reading": reading, "form": SystemForm()}
    return render(request, "reports/systems.html", context)


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    form = SystemForm(request.POST, request.FILES)
    if not form.is_valid():
        return refusal(request, form)
    data = form.cleaned_data
    try:
        upload_system(
            data["name"], data["output"], labels=split_labels(data["labels"]), unit=data["unit"]
        )
    except DetectionError as error:
        return error_response(request, 400, str(error))
    return go_to(request, reverse("reports:systems"))


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    delete_system(system := get_object_or_404(UploadedSystem, pk=pk))
    messages.success(request, f"“{system}” was deleted. Its reports stay.")
    return redirect("reports:systems")
