import csv
import io
from datetime import date

import pytest
from django.core.management import call_command
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from aedweb.analyses.actions import delete_recording
from aedweb.analyses.models import HotSpot
from aedweb.analyses.rebuild import changing
from aedweb.jobs.queue import enqueue_scheduled
from aedweb.recordings.models import Recording, Show
from aedweb.search import hits, views
from aedweb.search.index import update_index
from aedweb.search.models import BLOCK_SECONDS, Block, Indexed
from detection.core.events import Event, Span
from tests.support.episodes import HOSTILE, Editor, make_conversation, said
from tests.support.factories import make_analysis, run_jobs
from tests.support.search import saying, starts
from tests.support.timeline import wait_until_stopped_at


@pytest.fixture
def boats(logged_in):
    return Editor(logged_in, make_conversation(title="Boats", show=Show.objects.create(name="Sea")))


def test_a_hit_is_its_sentence_with_its_speaker(boats, logged_in):
    [hit] = logged_in.get("/api/search?q=cafe").json()["items"]
    expected = {"start": 16, "end": 20, "text": "It sank at the Café.", "speaker": "Speaker 2"}
    assert hit == hit | expected | {"recording": boats.recording.pk}
    [across] = logged_in.get('/api/search?q="boat it sank"').json()["items"]
    assert (across["start"], across["text"]) == (12, "I bought a boat. It sank at the Café.")


def test_the_index_knows_words_as_the_query_does(logged_in):
    saying("The party's art.", "Well, yes.", "京都から東京へ。", "To be or not to be?", "1e5 x_y")
    searches = {
        "art": [0],
        "part": [],
        "part*": [0],
        '"well yes"': [1],
        '"yes well"': [],
        "東京": [2],
        "京": [2],
        "東都": [],
        '"to be or not to b*"': [3],
        "be OR NOT": [3],
        "1e5 'x' & !y:* \\": [4],
        "art well": [],
    }
    assert {typed: starts(logged_in, typed) for typed in searches} == searches


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    typed=st.text(
        st.sampled_from("\"'*:&|!()-^\\ a") | st.characters(codec="utf-8", exclude_characters="\0"),
        max_size=20,
    )
)
def test_whatever_is_typed_is_text(logged_in, typed):
    recording = Recording.objects.first() or saying()
    recording.sentences.all().delete()
    recording.sentences.create(start=0, end=1, text=f"Boat {typed}", words=[])
    update_index(recording)
    assert starts(logged_in, f"boat {typed}") == [0]
    assert starts(logged_in, f"yacht {typed}") == []
    assert logged_in.get("/", {"q": typed}).status_code == 200


@pytest.mark.parametrize(
    ("typed", "cause"), [("?!", "Punctuation"), ("a\0", "Null"), ("a-" * 41, "at most 40 words")]
)
def test_a_query_that_cannot_be_searched_is_refused_with_its_cause(logged_in, typed, cause):
    answer = logged_in.get("/api/search", {"q": typed})
    assert (answer.status_code, cause in answer.json()["error"]) == (422, True)


def test_a_phrase_is_found_once_across_two_blocks(logged_in):
    saying("Over the", "edge of it", start=BLOCK_SECONDS - 1)
    assert starts(logged_in, '"the edge"') == [BLOCK_SECONDS - 1]
    assert starts(logged_in, "edge") == [BLOCK_SECONDS]


def test_titles_are_found_and_follow_a_rename(boats, logged_in):
    boats.mark(1, title="Fundraiser")
    assert starts(logged_in, "fundraiser") == [boats.spots[1]["start"]]
    Recording.objects.update(title="Yachts")
    assert (starts(logged_in, "yachts"), starts(logged_in, '"boats"')) == ([0], [])


def test_filters(boats, logged_in):
    Recording.objects.update(aired=date(2024, 1, 8))
    saying("A later one", start=100)
    Recording.objects.filter(aired=None).update(aired=date(2024, 2, 1))
    boats.mark(0, starred=True)
    boats.change("name-speaker", speaker="Speaker 1", name="Ada")
    assert starts(logged_in, "a") == [100, 12, 33]
    assert (
        starts(logged_in, "a", show="Sea") == starts(logged_in, "a", until="2024-01-08") == [12, 33]
    )
    assert starts(logged_in, "a", since="2024-01-09") == [100]
    assert starts(logged_in, "a", starred=True) == [12]
    assert (
        starts(logged_in, "a", reaction="applause") == starts(logged_in, "a", speaker="Ada") == [33]
    )
    assert "Nobody is named" in logged_in.get("/search/?q=a&speaker=Speaker+2").text
    assert "show: " in logged_in.get("/api/search?q=a&show=Land").json()["error"]


def test_pages_and_the_csv_give_every_hit_once(logged_in):
    count = views.PAGE_SIZE + hits.COUNTED_AHEAD + 5
    saying(*["=word()"] * count, title="@Late")
    assert f"At least {count - 5} found" in logged_in.get("/search/?q=word").text
    first = logged_in.get("/api/search?q=word&limit=200").json()
    second = logged_in.get(first["next"]).json()
    assert [hit["start"] for hit in first["items"] + second["items"]] == list(range(count))
    assert (second["next"], second["count"], second["counted_all"]) == (None, count, True)

    sheet = logged_in.get("/search/?q=word&format=csv").getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert (len(rows), rows[0]["text"], rows[0]["title"]) == (count, "'=word()", "'@Late")


def test_a_library_without_an_index_says_so_and_is_indexed_by_a_job(boats, logged_in):
    Block.objects.all().delete()
    Indexed.objects.all().delete()
    assert "1 recording is still being indexed" in logged_in.get("/search/?q=sank").text
    enqueue_scheduled()
    run_jobs()
    assert starts(logged_in, "sank") == [16]

    Block.objects.update(text="", terms="")
    call_command("reindex")
    assert starts(logged_in, "sank") == [16]
    delete_recording(boats.recording)
    assert starts(logged_in, "sank") == []


def test_what_is_not_transcribed_is_counted_and_listed(boats, logged_in):
    make_analysis(title="Silent so far")
    assert "1 of 2 recordings (1 min)" in logged_in.get("/search/").text
    listed = logged_in.get("/?state=untranscribed").context["page"]
    assert [recording.title for recording in listed] == ["Silent so far"]


def test_a_labels_events_are_listed_with_corrections(boats, logged_in):
    make_conversation([Event(Span(1, 2), "music")], said(0, 1, "Hi"), duration=3)
    boats.change("add-event", start=30, end=32, label="Our <jingle>")

    def spans(label):
        found = logged_in.get(reverse("search:sounds"), {"label": label}).context["found"]
        return [(hit.start, hit.end) for hit in found.hits]

    assert spans("music") == [(1, 2), (0, 8)]
    assert spans("Our <jingle>") == [(30, 32)]
    assert "Our &lt;jingle&gt;" in logged_in.get(reverse("search:sounds")).text


@pytest.mark.no_worker
def test_a_hit_is_marked_plays_and_becomes_one_clip(page):
    make_conversation(words=said(16, 18, f"The café {HOSTILE} sank."))
    page.goto("/search/")
    page.get_by_role("searchbox").fill("CAFE")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("café")
    expect(page.locator(".found-words")).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Play").click()
    wait_until_stopped_at(page, 18)
    for _ in range(2):
        page.get_by_label("Make a clip").dblclick()
        expect(page.locator(".spot-open")).to_contain_text("0:16 – 0:18")
        page.go_back()
    assert HotSpot.objects.exclude(clip=None).count() == 1


def test_a_clip_that_is_found_plays_without_its_cuts(page):
    recording = make_conversation()
    with changing(recording):
        recording.clips.create(parts=[[1.0, 1.2], [58.0, 58.2]], starred=True)
    page.goto("/hot-spots/?starred=on")
    page.get_by_role("button", name="Play").click()
    wait_until_stopped_at(page, 58.2)
    heard = "x => [...Array(x.played.length).keys()].some(i => x.played.start(i) > 57)"
    assert page.locator("audio").evaluate(heard)
