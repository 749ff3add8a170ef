"""Subscribing to podcasts' feeds."""

import datetime as dt
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import BeforeValidator

from aedweb.api.schemas import Pages
from aedweb.feeds import actions
from aedweb.feeds.models import DEFAULT_LATEST, MOST_LATEST, EntryState, Feed
from aedweb.recordings.air_time import day_of

router = Router(tags=["Feeds"])
Named = Annotated[str | None, BeforeValidator(lambda show: show and show.name)]


class FeedIn(Schema):
    url: str = Field(description="RSS or Atom. It is never given back, as it may hold a password")
    latest: int = Field(DEFAULT_LATEST, ge=0, le=MOST_LATEST, description="Episodes to start with")


class FeedOut(Schema):
    id: int
    host: str
    show: Named = Field(description="Made at the first check that succeeds")
    paused: bool
    downloads: int = Field(description="How many episodes are still to come in")
    checking: bool
    checked_at: dt.datetime | None
    error: str = Field(description="What went wrong at the last check")


class EntryOut(Schema):
    id: int
    title: str
    date: Annotated[dt.date | None, BeforeValidator(day_of)] = Field(alias="aired")
    link: str
    state: EntryState
    error: str
    recording: int | None = Field(alias="recording_id", description="Null again once deleted")


@router.post("/feeds", response={200: FeedOut, 201: FeedOut})
def subscribe_to_a_feed(request: HttpRequest, wanted: FeedIn) -> Any:
    """Queues its first check. A feed that the site already has is answered with 200."""
    feed, created = actions.add_feed(wanted.url, wanted.latest)
    actions.request_check(feed)
    return Status(201 if created else 200, feed)


@router.get("/feeds", response=list[FeedOut])
@paginate(Pages)
def list_feeds(request: HttpRequest) -> Any:
    return Feed.objects.select_related("show", "job")


@router.get("/feeds/{int:id}", response=FeedOut)
def get_a_feed(request: HttpRequest, id: int) -> Any:
    return get_object_or_404(Feed.objects.select_related("job"), pk=id)


@router.post("/feeds/{int:id}/refresh", response={202: FeedOut})
def check_a_feed_now(request: HttpRequest, id: int) -> Any:
    actions.request_check(feed := get_object_or_404(Feed, pk=id))
    return feed


@router.post("/feeds/{int:id}/pause", response=FeedOut)
def pause_a_feed(request: HttpRequest, id: int) -> Any:
    """The hourly check skips it, and its downloads wait."""
    actions.set_paused(feed := get_object_or_404(Feed, pk=id), True)
    return feed


@router.post("/feeds/{int:id}/resume", response=FeedOut)
def resume_a_feed(request: HttpRequest, id: int) -> Any:
    actions.set_paused(feed := get_object_or_404(Feed, pk=id), False)
    return feed


@router.post("/feeds/{int:id}/stop", response=FeedOut)
def stop_a_feeds_downloads(request: HttpRequest, id: int) -> Any:
    """The episodes that have not come in are listed again."""
    actions.stop_downloads(feed := get_object_or_404(Feed, pk=id))
    return feed


@router.delete("/feeds/{int:id}", response={204: None})
def unsubscribe_from_a_feed(request: HttpRequest, id: int) -> None:
    """Its show and episodes stay."""
    actions.unsubscribe(get_object_or_404(Feed, pk=id))


@router.get("/feeds/{int:id}/entries", response=list[EntryOut])
@paginate(Pages)
def list_a_feeds_episodes(request: HttpRequest, id: int) -> Any:
    """Newest first, whether or not they have come in."""
    return get_object_or_404(Feed, pk=id).entries


@router.post("/feeds/{int:id}/entries/{int:entry_id}/download", response={202: EntryOut})
def download_an_episode(request: HttpRequest, id: int, entry_id: int) -> Any:
    """Also one that failed or was deleted."""
    chosen = get_object_or_404(Feed, pk=id).entries.filter(pk=entry_id)
    actions.request_episodes(chosen)
    return get_object_or_404(chosen)
