"""Subscriptions on the shows' pages, and the list of a feed's episodes."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django_htmx.http import HttpResponseClientRedirect

from aedweb.common.errors import showing_refusal
from aedweb.common.forms import ids_in, paged, valid
from aedweb.feeds import actions
from aedweb.feeds.models import MOST_LATEST, Feed

PAGE_SIZE = 50


class AddressForm(forms.Form):
    address = forms.CharField(error_messages={"required": "Paste the feed's address."})
    latest = forms.IntegerField(required=False, min_value=0, max_value=MOST_LATEST)
    trusted = forms.BooleanField(required=False)


@sensitive_post_parameters("address")
def subscribe(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Or move feed `pk`. A refused address is not shown again, as it may hold a password."""
    feed = get_object_or_404(Feed, pk=pk) if pk is not None else None
    with showing_refusal(request):
        form = valid(AddressForm(request.POST))
        address, latest = form.cleaned_data["address"], form.cleaned_data["latest"]
        if feed:
            actions.change_address(feed, address, trusted=form.cleaned_data["trusted"])
        else:
            feed, _ = actions.add_feed(address, latest)
            actions.request_check(feed)
    return _back_to(feed)


def status(request: HttpRequest, pk: int) -> HttpResponse:
    """The panel, for its own polling. A new subscription leads on to its show."""
    if not (feed := Feed.objects.select_related("job").filter(pk=pk).first()):
        return HttpResponse()
    if feed.show_id and "new" in request.GET:
        return HttpResponseClientRedirect(reverse("shows:show", args=[feed.show_id]))
    return render(request, "feeds/status.html", {"feed": feed})


def check_now(request: HttpRequest, pk: int) -> HttpResponse:
    actions.request_check(feed := get_object_or_404(Feed, pk=pk))
    return _back_to(feed)


def set_paused(request: HttpRequest, pk: int, paused: bool) -> HttpResponse:
    actions.set_paused(feed := get_object_or_404(Feed, pk=pk), paused)
    return _back_to(feed)


def stop_downloads(request: HttpRequest, pk: int) -> HttpResponse:
    if count := actions.stop_downloads(feed := get_object_or_404(Feed, pk=pk)):
        messages.success(request, f"Stopped {count:,} download{pluralize(count)}.")
    return _back_to(feed)


def unsubscribe(request: HttpRequest, pk: int) -> HttpResponse:
    actions.unsubscribe(feed := get_object_or_404(Feed, pk=pk))
    if feed.show_id:
        messages.success(request, "No more episodes will come in. Those in the library stay.")
    return _back_to(feed)


def entries(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed.objects.exclude(show=None), pk=pk)
    page = paged(request, feed.entries.defer("description"), PAGE_SIZE)
    return render(request, "feeds/entries.html", {"feed": feed, "page": page})


def fetch_entries(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed.objects.exclude(show=None), pk=pk)
    ticked = feed.entries.filter(pk__in=ids_in(request.POST.getlist("entry")))
    everything = "all" in request.POST
    with showing_refusal(request):
        if count := actions.request_older(feed) if everything else actions.request_episodes(ticked):
            messages.success(request, f"Downloading {count:,} episode{pluralize(count)}.")
        elif not everything:
            messages.info(request, "Tick the episodes to download.")
    return redirect(f"{reverse('feeds:entries', args=[pk])}?{request.GET.urlencode()}")


def _back_to(feed: Feed | None) -> HttpResponse:
    return redirect("shows:show", feed.show_id) if feed and feed.show_id else redirect("shows:list")
