from importlib import import_module

import pytest
from django.apps import apps

from aedweb.feeds.addresses import Secrets
from aedweb.feeds.models import Entry, Feed
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, Show
from tests.feeds.podcast_host import rss
from tests.feeds.test_subscriptions import run


@pytest.mark.parametrize(
    ("feed", "text", "shown"),
    [
        ("a.org/f?token=opensesame", "Your key: opensesame", "Your key: [hidden]"),
        ("a.org/p/9fK2xQ71/feed.xml", "詳細https://b.org/9fk2xq71/e1です", "詳細[hidden]です"),
        ("a.org/9fK2xQ71.rss", "At b.org/?u=a.org%252F%39fK2xQ71", "At [hidden]"),
        ("ann:caf%C3%A9%20noir@a.org/f", "Log in with café noir", "Log in with [hidden]"),
        ("a.org/opensesame/rss", "See a.org/opensesame/e1", "See [hidden]"),
        ("a.org/f", "Leave at https://b.org/x?auth=abcdefg now", "Leave at [hidden] now"),
        ("a.org/technology/2024/rss", "Technology in 2024", None),
        ("a.org/garden-hour/podcast.xml", "a.org/garden-hour/podcast/roses?p=12", None),
    ],
)
def test_secrets_are_hidden_and_words_are_not(feed, text, shown):
    assert Secrets.of_feed("Garden Hour", f"https://{feed}").text(text) == (shown or text)


def assert_nothing_shows(client, secret):
    feed, recording = Feed.objects.get(), Recording.objects.get()
    pages = ["/", "/shows/", f"/episodes/{recording.pk}/", f"/feeds/{feed.pk}/", "/api/recordings"]
    shown = "".join(client.get(x).text for x in [*pages, f"/api/feeds/{feed.pk}/entries"])
    assert "Roses" in shown and "Notes" in shown
    assert secret not in f"{shown}{list(Job.objects.values())}"


def test_a_token_in_an_item_reaches_no_reader_nor_stays_after_an_upgrade(host, read_only):
    token = "9fK2xQ71"
    link, title, notes = f"https://a.org/{token}/1", f"Roses {token}", f"Notes ({token})"
    host.routes[f"/{token}/rss"] = rss(
        f"<item><title>{title}</title><guid>{link}</guid><description>{notes}</description>"
        '<enclosure url="/audio/1.wav"/></item>'
    )
    run("subscribe", host.url(f"/{token}/rss"))
    assert_nothing_shows(read_only, token)

    for model in (Entry, Recording):
        model.objects.update(title=title, link=link, description=notes)
    Recording.objects.update(filename=f"{title}.wav", tags={"comment": token})
    Job.objects.update(title=f"Analyse {title}")
    Show.objects.update(name=f"For {token}")
    import_module("aedweb.feeds.migrations.0003_hide_secrets").hide_secrets(apps, None)
    assert_nothing_shows(read_only, token)
