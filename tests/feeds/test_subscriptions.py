import hashlib
from base64 import b64encode
from datetime import date, timedelta
from io import BytesIO, StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from PIL import Image

from aedweb.analyses.actions import delete_recording
from aedweb.api.models import issue_token
from aedweb.clips.models import style_of
from aedweb.feeds import actions, http_client
from aedweb.feeds.models import Entry, Feed
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, Show
from tests.feeds.podcast_host import item, rss, sound

pytestmark = pytest.mark.django_db


def run(*arguments):
    call_command(*arguments, stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def numbers():
    return sorted(int(recording.title.split()[-1]) for recording in Recording.objects.all())


def test_the_newest_three_come_in_and_then_each_new_one(host):
    more = "<link>https://example.org/e</link><description>&lt;p&gt;Notes</description>"
    host.publish(1, 2, 3, 4, 5, more=more)
    assert "3 new, of 5 listed" in run("subscribe", host.url())
    show, newest = Show.objects.get(), Recording.objects.first()
    assert (show.name, show.language_hint, numbers()) == ("Tide & Time", "en", [3, 4, 5])
    assert not show.language
    assert (newest.date, newest.link) == (date(2024, 1, 5), "https://example.org/e")
    assert (newest.description, newest.show, newest.analyses.count()) == ("Notes", show, 1)

    run("refresh")
    assert host.requests[-1].headers["If-None-Match"]
    host.publish(1, 2, 3, 4, 5, 6, more=more)
    run("refresh")
    assert numbers() == [3, 4, 5, 6]
    run("subscribe", host.url(), "--latest", "5")
    assert (numbers(), Feed.objects.count()) == ([2, 3, 4, 5, 6], 1)


def test_a_recording_that_had_only_the_feeds_day_gets_its_time(host):
    host.publish(1, 2, date="{} Jan 2024 23:30:00 -0500")
    run("subscribe", host.url())
    Recording.objects.filter(title="Episode 1").update(aired="1959")
    for model in (Entry, Recording):
        model.objects.filter(aired="2024-01-02T23:30:00").update(aired="2024-01-02")
    Entry.objects.filter(title="Episode 1").update(aired="2024-01-01")
    Feed.objects.update(conditions={})
    run("refresh")
    assert sorted(x.aired for x in Recording.objects.all()) == ["1959", "2024-01-02T23:30:00"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"guid": "moved-{}"}),
        ({}, {"guid": "moved-{}", "address": "/other/audio/x{}.wav"}),
        ({"guid": ""}, {"guid": "", "address": "/audio/{}.wav?day=2"}),
        ({"guid": "", "date": "?"}, {"guid": "", "date": "?", "address": "/b/audio/{}.wav"}),
        ({"guid": "same"}, {"guid": "same"}),
    ],
)
def test_no_episode_comes_twice_and_a_deleted_one_stays_away(host, before, after):
    host.publish(2, 1, **before)
    run("subscribe", host.url())
    delete_recording(Recording.objects.get(title="Episode 2"))
    host.publish(3, 2, 1, **after)
    run("refresh")
    assert numbers() == [1, 3]
    assert (Recording.objects.first().date is None) == ("date" in after)


def test_an_expired_address_on_an_older_page_is_renewed(host):
    host.publish(2, head='<atom:link rel="next" href="/older"/>')
    host.publish(1, path="/older", address="/monday/{}.wav")
    with pytest.raises(CommandError):
        run("subscribe", host.url())
    host.publish(1, path="/older", address="/tuesday/audio/{}.wav")
    run("refresh")
    assert (numbers(), Entry.objects.count()) == ([1, 2], 2)


def test_subscribing_again_brings_nothing_twice(host):
    host.publish(2, 1)
    host.redirect("/alias", "/feed")
    run("subscribe", host.url())
    with pytest.raises(CommandError, match="subscribed to this feed already"):
        run("subscribe", host.url("/alias"))
    actions.unsubscribe(Feed.objects.get())
    host.publish(3, 2, 1)
    run("subscribe", host.url())
    assert (numbers(), Show.objects.count()) == ([1, 2, 3], 1)


def test_the_show_takes_the_artwork_and_a_bad_picture_stops_nothing(host):
    Image.new("RGB", (64, 64), "red").save(picture := BytesIO(), "PNG")
    host.routes |= {"/bad.png": b"<svg/>", "/good.png": picture.getvalue()}
    host.publish(1, head='<itunes:image href="/bad.png"/>')
    assert "The artwork was not taken" in run("subscribe", host.url())
    host.publish(2, 1, head='<itunes:image href="/good.png"/>')
    run("refresh")
    assert (numbers(), Feed.objects.get().error) == ([1, 2], "")
    assert Image.open(BytesIO(style_of(Show.objects.get()).artwork)).getpixel((9, 9))[0] > 240


def test_pages_are_followed_once_each(host):
    for path, following, first in (("/feed", "/two", 4), ("/two", "/feed", 2)):
        host.publish(
            first, first - 1, path=path, head=f'<atom:link rel="next" href="{following}"/>'
        )
    run("subscribe", host.url())
    assert (numbers(), Entry.objects.count(), len(host.asked_for("/feed"))) == ([2, 3, 4], 4, 1)


@pytest.mark.parametrize(
    ("status", "named", "back", "home"),
    [
        (301, "", "", "/new"),
        (302, "", "", "/feed?token=t"),
        (0, "/new", "/new", "/new"),
        (0, "/feed", "", "/feed?token=t"),
        (0, "/new", "/feed", "/feed?token=t"),
        (0, "/gone", "", "/feed?token=t"),
    ],
)
def test_a_move_is_followed_only_to_a_feed_that_stays(host, status, named, back, home):
    host.publish(1, head=f"<itunes:new-feed-url>{named}</itunes:new-feed-url>")
    host.publish(1, path="/new", head=f"<itunes:new-feed-url>{back}</itunes:new-feed-url>")
    if status:
        host.redirect("/feed", "/new", status)
    run("subscribe", host.url("/feed?token=t"))
    assert (Feed.objects.get().address, numbers()) == (host.url(home), [1])


def test_secrets_reach_no_other_host_page_or_log(hosts, logged_in, user, caplog):
    host, cdn = hosts(), hosts()
    host.publish(2, 1, address="/t/{}?key=hunter3")
    host.redirect("/t/1", cdn.url("/hop"))
    cdn.redirect("/hop", "/audio/1.wav")
    with pytest.raises(CommandError) as refusal:
        run("subscribe", host.url("/feed?key=hunter3", "ann:hunter%402@"))
    assert numbers() == [1]
    login = f"Basic {b64encode(b'ann:hunter@2').decode()}"
    assert {request.headers["Authorization"] for request in host.requests} == {login}
    assert not any(
        "hunter" in f"{x.path}{x.headers}" or "Basic" in str(x.headers) for x in cdn.requests
    )
    feed = Feed.objects.get()
    actions.request_check(feed)
    pages = ["/shows/", f"/shows/{feed.show_id}/", f"/feeds/{feed.pk}/", "/api/feeds"]
    pages += [f"/api/feeds/{feed.pk}/entries", "/api/recordings"]
    shown = "".join(logged_in.get(page).text for page in pages)
    assert "404 Not Found" in shown
    assert "hunter" not in f"{shown}{caplog.text}{refusal.value}{list(Job.objects.values())}"


def test_an_unlisted_loopback_server_is_never_asked(hosts, settings):
    host, private = hosts(), hosts()
    settings.FEED_PRIVATE_HOSTS.remove(private.name)
    host.redirect("/moved", private.url())
    for address in (private.url(), host.url("/moved")):
        with pytest.raises(CommandError, match="AEDWEB_FEED_PRIVATE_HOSTS"):
            run("subscribe", address)
    assert not Feed.objects.exists() and not Show.objects.exists()
    host.publish(1, address=private.url("/audio/1.wav"))
    with pytest.raises(CommandError):
        run("subscribe", host.url())
    assert "private address" in Entry.objects.get().error
    assert not private.requests


def test_redirects_and_size_have_limits(host, monkeypatch):
    host.redirect("/loop", "/loop")
    with pytest.raises(CommandError, match="redirects more than"):
        run("subscribe", host.url("/loop"))
    assert len(host.requests) == http_client.MOST_REDIRECTS + 1
    host.publish(1)
    monkeypatch.setattr("aedweb.feeds.http_client.LARGEST_FEED", 100)
    with pytest.raises(CommandError, match="larger than the limit"):
        run("subscribe", host.url())


@pytest.mark.parametrize("manner", ["resumes", "ignores ranges", "other bytes", "no length"])
def test_a_broken_download_comes_in_whole(host, manner):
    files = [sound(), sound()]
    final = files[manner == "other bytes"]

    def serve(request):
        first = len(host.asked_for("/file")) == 1
        body, cut = (files[0], 40_000) if first else (final, None)
        if manner in ("ignores ranges", "no length"):
            request.answer(body, cut=cut, framed=manner != "no length")
        else:
            request.answer_in_part(body, cut)

    host.routes["/file"] = serve
    listed = item(1, address="/file").replace('length="0"', f'length="{len(final)}"')
    host.routes["/feed"] = rss([listed])
    run("subscribe", host.url())
    assert Recording.objects.get().sha256 == hashlib.sha256(final).hexdigest()
    if manner == "resumes":
        assert [bool(x.headers["Range"]) for x in host.asked_for("/file")] == [False, True]


def test_a_download_that_keeps_breaking_waits_for_a_worker(host):
    host.routes["/file"] = lambda request: request.answer(sound(), cut=40_000)
    host.publish(1, address="/file")
    with pytest.raises(CommandError):
        run("subscribe", host.url())
    entry = Entry.objects.get()
    assert (entry.state, entry.job.active, numbers()) == ("wanted", True, [])


def test_a_failing_feed_is_asked_less_and_less(host):
    host.publish(1)
    run("subscribe", host.url(), "--latest", "0")
    host.routes["/feed"] = lambda request: request.answer(b"", 503)
    pauses = []
    for _ in range(2):
        with pytest.raises(CommandError):
            run("refresh")
        pauses.append(round((Feed.objects.get().retry_at - timezone.now()) / timedelta(hours=1)))
    assert pauses == [1, 2]
    actions.check_due_feeds(None)
    assert not Feed.objects.get().checking
    host.publish(2, 1)
    run("refresh")
    actions.check_due_feeds(None)
    assert (Feed.objects.get().checking, Feed.objects.get().error, numbers()) == (True, "", [2])


def test_the_api_subscribes_once_and_asks_for_older_episodes(host, client, user):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user)}"
    host.publish(2, 1)
    wanted = {"url": host.url(), "latest": 1}
    answers = [client.post("/api/feeds", wanted, "application/json") for _ in range(2)]
    assert [answer.status_code for answer in answers] == [201, 200]
    assert client.post("/api/feeds", {"url": "file:///a"}, "application/json").status_code == 400
    run("refresh")
    feed = f"/api/feeds/{answers[0].json()['id']}"
    assert client.get(feed).json()["show"] == "Tide & Time"
    newer, older = client.get(f"{feed}/entries").json()["items"]
    assert (newer["state"], older["state"], older["date"]) == ("taken", "listed", "2024-01-01")
    assert client.post(f"{feed}/entries/{older['id']}/download").json()["state"] == "wanted"
    assert client.delete(feed).status_code == 204
    assert (numbers(), Job.objects.filter(name="download_episode").count()) == ([2], 0)
