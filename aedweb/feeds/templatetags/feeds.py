"""Puts subscriptions on the shows' pages, which know nothing else of them."""

from typing import Any

from django import template

from aedweb.feeds.models import Feed
from aedweb.feeds.views import status_of
from aedweb.recordings.models import Show

register = template.Library()


@register.simple_tag
def feed_statuses(show: Show | None = None) -> list[dict[str, Any]]:
    """That of the show's feed; without a show, those of the feeds that have none yet."""
    return [status_of(feed) for feed in Feed.objects.filter(show=show).select_related("job")]
