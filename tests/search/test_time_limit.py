import csv
import html
import io
import re
from itertools import count
from threading import get_ident
from types import SimpleNamespace

import pytest
from django.db import connection, transaction

from aedweb.common import throttle
from aedweb.common.throttle import TOO_SLOW, OutOfTime
from aedweb.recordings.models import Recording
from aedweb.search import hits, views
from detection.core.events import Event, Span
from tests.support.episodes import make_conversation, said
from tests.support.search import saying

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n"


@pytest.fixture
def allow(monkeypatch):
    """Gives a search so many looks at the clock, which makes where it stops repeatable."""

    def looks(number, look_ups=2):
        # On PostgreSQL, a look-up in the index takes three more statements.
        number += 3 * look_ups * (connection.vendor == "postgresql")
        ticks, tester = count(step=10), get_ident()
        clock = SimpleNamespace(monotonic=lambda: next(ticks) if get_ident() == tester else 0)
        monkeypatch.setattr(throttle, "time", clock)
        monkeypatch.setattr(throttle, "SEARCH_SECONDS", 10 * number)

    return looks


def stop_an_endless_statement():
    with pytest.raises(OutOfTime), throttle.time_limit(), connection.cursor() as cursor:
        cursor.execute(ENDLESS)
    assert Recording.objects.count() == 0


@pytest.mark.django_db(transaction=True)
def test_one_slow_statement_is_interrupted_and_the_connection_still_serves(monkeypatch):
    monkeypatch.setattr(throttle, "SEARCH_SECONDS", 0.05)
    stop_an_endless_statement()
    with transaction.atomic():
        stop_an_endless_statement()


@pytest.mark.parametrize("query", ["&limit=3", "&offset=9"])
def test_following_next_gives_every_hit_once_however_often_time_runs_out(logged_in, allow, query):
    for number in range(7):
        saying(*["a boat", "a", "boat"] * (number % 3 + 1), start=10 * number)

    def pages(address):
        while address:
            yield (page := logged_in.get(address).json())
            address = page["next"]

    whole = list(pages(f"/api/search?q=a+boat{query}"))
    allow(9)
    parts = list(pages(f"/api/search?q=a+boat{query}"))
    assert [x for page in parts for x in page["items"]] == [x for p in whole for x in p["items"]]
    assert any(page["partial"] for page in parts)
    assert not any(page["partial"] for page in whole)
    assert not any(page["counted_all"] for page in parts)


def test_each_tab_says_that_it_is_partial_and_searches_further(logged_in, allow, monkeypatch):
    events = [Event(Span(0, 10), "speech", speaker="S1"), Event(Span(10, 16), "laughter")]
    for _ in range(4):
        make_conversation(events, said(0, 10, "It is rain."), duration=20)
    monkeypatch.setattr(views, "PAGE_SIZE", 10)
    for path, query, looks in [
        ("/search/", "?q=rain", (8, 2)),
        ("/hot-spots/", "", (3, 0)),
        ("/search/sounds/", "?label=laughter", (4, 0)),
    ]:
        allow(*looks)
        pages = [logged_in.get(path + query)]
        while further := re.search(r'href="([^"]*)">Search further', pages[-1].text):
            assert "This result is partial" in pages[-1].text
            pages.append(logged_in.get(path + html.unescape(further[1])))
        found = [hit.recording.pk for page in pages for hit in page.context["found"].hits]
        assert sorted(found) == sorted(Recording.objects.values_list("pk", flat=True))
        assert "leaves out the earlier hits" in pages[-1].text
        assert "Nothing matches" not in pages[-1].text


def test_what_cannot_be_partial_is_refused(logged_in, allow):
    saying("A boat", title="Boats")
    allow(0, 0)
    for address in ("/search/?q=a", "/api/search?q=a", "/hot-spots/?format=csv", "/?q=boat"):
        answer = logged_in.get(address)
        assert (answer.status_code, TOO_SLOW in answer.text) == (503, True)
    assert logged_in.get("/").status_code == 200


def test_a_csv_is_whole_while_it_keeps_finding_and_else_refused(logged_in, allow, monkeypatch):
    monkeypatch.setattr(hits, "QUICK_HITS", 1)
    for number in range(15):
        saying("a boat", *(["a yacht"] if number == 14 else ["yacht", "a"]))
    allow(8)
    sheet = logged_in.get("/search/?q=a+boat&format=csv").getvalue().decode("utf-8-sig")
    assert len(list(csv.DictReader(io.StringIO(sheet)))) == 15
    assert logged_in.get("/search/?q=a+yacht&format=csv").status_code == 503


def test_prefixes_that_the_index_is_not_asked_for_still_count(logged_in):
    saying("alpha bravo charlie", "alpha bravo", "alpha bravo scar", "scalp bravo charlie")
    found = logged_in.get("/api/search?q=a*+br*+c*").json()["items"]
    assert [hit["text"] for hit in found] == ["alpha bravo charlie"]
