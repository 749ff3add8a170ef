import time
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError
from django.utils import timezone

from aedweb.analyses.actions import submit
from aedweb.feeds import actions, refresh
from aedweb.feeds.models import Entry, Feed
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import run_next
from aedweb.recordings.models import Recording, Show
from tests.feeds.podcast_host import item, rss, sound
from tests.feeds.test_subscriptions import numbers, run

pytestmark = pytest.mark.django_db

OTHER = rss([item(7, guid="other-{}")]).replace(b"Tide &amp; Time", b"Other")


def fetch_next():
    Job.objects.exclude(lane=Lane.FETCH).update(state="cancelled")
    return run_next("tests")


def subscribed(host, *episodes, **fields):
    host.publish(*episodes, **fields)
    run("subscribe", host.url(), "--latest", "0")
    return Feed.objects.last()


def downloads():
    return Job.objects.filter(name="download_episode", state="queued")


def test_download_all_queues_a_few_and_can_be_paused_and_stopped(host, logged_in):
    feed = subscribed(host, *range(1, 29))
    page = f"/feeds/{feed.pk}"
    assert 'id="all-older"' in logged_in.get(f"{page}/").text
    for _ in range(2):
        logged_in.post(f"{page}/download", {"all": 1})
    fetch_next()
    assert (numbers(), downloads().count()) == ([28], actions.QUEUED_AT_ONCE)

    logged_in.post(f"{page}/pause")
    actions.check_due_feeds(None)
    assert "paused" in run("refresh")
    assert not fetch_next()
    logged_in.post(f"{page}/resume")
    assert downloads().count() == actions.QUEUED_AT_ONCE
    logged_in.post(f"{page}/stop")
    assert (downloads().count(), Feed.objects.get().older) == (0, 27)


def test_a_server_is_not_asked_again_before_the_time_it_named(host):
    host.routes["/busy"] = lambda request: request.answer(b"", 429, Retry_After="7200")
    actions.request_older(subscribed(host, 1, address="/busy"))
    fetch_next()
    assert downloads().get().not_before > timezone.now() + timedelta(minutes=119)
    with pytest.raises(CommandError):
        run("refresh")
    assert len(host.asked_for("/busy")) == 1


def test_a_slow_episode_gives_way_to_another_feed_and_then_comes_in(hosts):
    slow, other, body = hosts(), hosts(), sound()

    def serve(request):
        if len(slow.asked_for("/file")) > 1:
            return request.answer_in_part(body)
        request.answer(body, cut=40_000)
        time.sleep(1)

    slow.routes["/file"], other.routes["/feed"] = serve, OTHER
    actions.request_older(subscribed(slow, 1, address="/file"))
    downloads().update(arguments={"entry_id": Entry.objects.get().pk, "turn": 0})
    actions.request_check(actions.add_feed(other.url())[0])
    while fetch_next():
        pass
    assert [x.title for x in Recording.objects.order_by("pk")] == ["Episode 7", "Episode 1"]
    assert not Entry.objects.exclude(error="").exists()


def test_an_unforeseen_failure_is_one_feeds_error(hosts, caplog):
    broken, sound_host = hosts(), hosts()
    Feed.objects.filter(pk=subscribed(broken, 1).pk).update(conditions=["hunter2"])
    sound_host.routes["/feed"] = OTHER
    actions.add_feed(sound_host.url())
    with pytest.raises(CommandError, match="1 of 2 feeds"):
        run("refresh")
    assert [bool(x.error) for x in Feed.objects.all()] == [True, False]
    assert numbers() == [7] and "hunter2" not in caplog.text


def test_another_podcasts_address_is_taken_only_on_request(host):
    feed = subscribed(host, 2, 1)
    host.routes |= {"/other": OTHER, "/moved": host.routes["/feed"]}
    for path, trusted, home in (
        ("/other", False, "/feed"),
        ("/moved", False, "/moved"),
        ("/other", True, "/other"),
        ("/feed", False, "/feed"),
    ):
        actions.change_address(feed, host.url(path), trusted=trusted)
        refresh.check(feed := Feed.objects.get())
        assert (feed.address, "another podcast" in feed.error) == (host.url(home), path != home)
    run("subscribe", host.url("/other"), "--latest", "0")
    assert Show.objects.count() == 2


def test_an_address_changed_during_a_check_stays(host):
    being_checked = subscribed(host, 1)
    actions.change_address(being_checked, host.url("/moved"))
    refresh.check(being_checked)
    assert (being_checked.address, being_checked.checking) == (host.url("/moved"), True)


def test_uploads_join_the_show_and_keep_what_a_person_chose(host):
    files = {number: sound(number) for number in (1, 2)}
    plain = submit(ContentFile(files[1], "final mix.wav")).recording
    chosen = {"title": "Mine", "show": "Best of", "aired": "2020-02-02"}
    own = submit(ContentFile(files[2], "2.wav"), **chosen).recording
    host.routes |= {f"/audio/{number}.wav": body for number, body in files.items()}
    items = [item(n).replace('length="0"', f'length="{len(x)}"') for n, x in files.items()]
    host.routes["/feed"] = rss(items)
    run("subscribe", host.url(), "--latest", "1")
    facts = Recording.objects.values_list("title", "show__name", "aired")
    assert facts.get(pk=plain.pk) == ("Episode 1", "Tide & Time", "2024-01-01T10:00:00")
    assert (facts.get(pk=own.pk), facts.count()) == (tuple(chosen.values()), 2)


def test_deleting_a_show_says_that_its_feed_ends(host, logged_in):
    actions.request_older(feed := subscribed(host, 1))
    assert "and unsubscribe from its feed?" in logged_in.get(f"/shows/{feed.show_id}/").text
    answer = logged_in.post(f"/shows/{feed.show_id}/delete", follow=True)
    assert "its feed is unsubscribed" in answer.text
    assert not downloads().exists()
