"""A show's page of clips: their look, and the latest videos."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_safe

from aedweb.clips.forms import ColoursForm, StyleForm
from aedweb.clips.models import ShowStyle, Video
from aedweb.clips.styles import look_of, style_of
from aedweb.clips.views.videos import gallery
from aedweb.common.errors import error_response
from aedweb.common.forms import go_to, refusal
from aedweb.common.heavy import in_turn
from aedweb.recordings.models import Show
from detection.core.errors import DetectionError


@require_http_methods(["GET", "HEAD", "POST"])
def show_clips(request: HttpRequest, pk: int) -> HttpResponse:
    style = style_of(show := get_object_or_404(Show, pk=pk))
    if request.method == "POST":
        if not (form := StyleForm(request.POST, request.FILES)).is_valid():
            return refusal(request, form)
        ShowStyle.objects.update_or_create(form.changes_to(style), show=show)
        messages.success(request, "Saved. Videos in an earlier look can be rendered again.")
        return go_to(request, request.path)
    shown = {name: getattr(style, name) for name in ("background", "accent", "shape", "top_clips")}
    context = gallery(request, Video.objects.filter(recording__show=show))
    context |= {"show": show, "style": style, "form": StyleForm(initial=shown)}
    return render(request, "clips/show.html", context)


@require_safe
def sample(request: HttpRequest, pk: int) -> HttpResponseBase:
    """In the saved look, or in the colours and shape that are being tried."""
    from detection.video import preview

    style = style_of(show := get_object_or_404(Show, pk=pk))
    look = look_of(style, style.shape)
    if (tried := ColoursForm(request.GET)).is_valid():
        look = replace(look, **tried.cleaned_data)
    try:
        return in_turn(
            request, 0, lambda _: HttpResponse(preview.sample(show.name, look), "image/jpeg")
        )
    except DetectionError as error:
        return error_response(request, 400, str(error))
