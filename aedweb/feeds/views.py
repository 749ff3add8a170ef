from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from aedweb.common.forms import first_error, ids_in
from aedweb.feeds import actions
from aedweb.feeds.addresses import FeedError
from aedweb.feeds.models import DEFAULT_LATEST, MOST_LATEST, EntryState, Feed

PAGE_SIZE = 50


class AddressForm(forms.Form):
    address = forms.CharField(error_messages={"required": "Paste the feed's address."})
    latest = forms.IntegerField(required=False, min_value=0, max_value=MOST_LATEST)


def status_of(feed: Feed) -> dict[str, Any]:
    entries = feed.entries
    troubled = entries.filter(state__in=[EntryState.WANTED, EntryState.FAILED])
    downloads = entries.filter(state=EntryState.WANTED).count()
    return {
        "feed": feed,
        "downloads": downloads,
        "troubled": troubled.exclude(error="")[:5],
        "older": entries.filter(state=EntryState.LISTED).count(),
        # The page around the panel is out of date once this changes.
        "version": f"{entries.exclude(recording=None).count()}-{feed.artwork != ''}",
        "busy": feed.checking or downloads,
    }


@require_POST
@sensitive_post_parameters("address")
def subscribe(request: HttpRequest) -> HttpResponse:
    def add(address: str, latest: int | None) -> Feed:
        feed, _ = actions.add_feed(address, DEFAULT_LATEST if latest is None else latest)
        actions.request_check(feed)
        return feed

    return _back_to(_with_address(request, add))


@require_POST
@sensitive_post_parameters("address")
def change_address(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed, pk=pk)
    _with_address(request, lambda address, latest: actions.change_address(feed, address))
    return _back_to(feed)


@require_safe
def status(request: HttpRequest, pk: int) -> HttpResponse:
    """The panel, for its own polling. A new subscription leads on to its show."""
    if not (feed := Feed.objects.filter(pk=pk).first()):
        return HttpResponseClientRefresh()
    if feed.show_id and "new" in request.GET:
        return HttpResponseClientRedirect(reverse("shows:show", args=[feed.show_id]))
    context = status_of(feed) | {"seen": request.GET.get("seen", "")}
    if not context["busy"] and context["seen"] not in ("", context["version"]):
        return HttpResponseClientRefresh()
    return render(request, "feeds/status.html", context)


@require_POST
def check_now(request: HttpRequest, pk: int) -> HttpResponse:
    actions.request_check(feed := get_object_or_404(Feed, pk=pk))
    return _back_to(feed)


@require_POST
def unsubscribe(request: HttpRequest, pk: int) -> HttpResponse:
    actions.unsubscribe(feed := get_object_or_404(Feed, pk=pk))
    if feed.show_id:
        messages.success(request, "No more episodes will come in. Those in the library stay.")
    return _back_to(feed)


@require_safe
def entries(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed.objects.exclude(show=None), pk=pk)
    rows = feed.entries.defer("description")
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    older = feed.entries.filter(state=EntryState.LISTED).count()
    return render(request, "feeds/entries.html", {"feed": feed, "page": page, "older": older})


@require_POST
def fetch_entries(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed.objects.exclude(show=None), pk=pk)
    chosen = feed.entries
    if "all" in request.POST:
        chosen = chosen.filter(state=EntryState.LISTED)
    else:
        chosen = chosen.filter(pk__in=ids_in(request.POST.getlist("entry")))
    if count := actions.request_episodes(chosen):
        messages.success(request, f"Downloading {count} episode{pluralize(count)}.")
    else:
        messages.info(request, "Tick the episodes to download.")
    return redirect(f"{reverse('feeds:entries', args=[pk])}?{request.GET.urlencode()}")


def _with_address(request: HttpRequest, action: Callable[..., Feed | None]) -> Feed | None:
    """A refused address is not shown again, as it may hold a password."""
    form = AddressForm(request.POST)
    try:
        if form.is_valid():
            return action(**form.cleaned_data)
        messages.error(request, first_error(form))
    except FeedError as error:
        messages.error(request, str(error))
    return None


def _back_to(feed: Feed | None) -> HttpResponse:
    return redirect("shows:show", feed.show_id) if feed and feed.show_id else redirect("shows:list")
