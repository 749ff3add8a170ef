import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.rebuild import changing
from aedweb.recordings.models import Show
from aedweb.search.index import update_index
from aedweb.search.views import PAGE_SIZE
from detection.core.events import Event, Span
from tests.support.episodes import Editor, make_conversation, said
from tests.support.factories import set_thresholds


@pytest.fixture
def library(logged_in):
    """Boats has a laugh (ending at 23 s) and applause (44 s); News has a better laugh (16 s)."""
    news = [Event(Span(0, 10), "speech", speaker="S1"), Event(Span(10, 16), "laughter")]
    make_conversation(news, said(0, 10, "It's 100% rain today."), title="News", duration=20)
    boats = make_conversation(title="Boats", show=Show.objects.create(name="Sea"))
    return Editor(logged_in, boats)


def ends(client, **query):
    spots = client.get(reverse("search:hot_spots"), query).context["found"].hits
    return [spot.end for spot in spots]


@pytest.mark.parametrize("edited", [False, True])
def test_ranking_and_filters(library, logged_in, edited):
    if edited:
        library.mark(0, starred=True)
    assert ends(logged_in) == [16, 23, 44]
    assert ends(logged_in, show=library.recording.show_id) == [23, 44]
    assert ends(logged_in, reaction="applause") == [44]
    assert ends(logged_in, starred="on") == ([23] if edited else [])
    searches = {
        "SANK boat": [23],
        '"boat sank"': [],
        "“a boat”": [23],
        "CAFÉ": [23],
        "it’s": [16],
        "100%": [16],
        "é.*(": [],
    }
    assert {text: ends(logged_in, q=text) for text in searches} == searches


def test_the_list_honours_edits(library, logged_in):
    library.change("name-speaker", speaker="Speaker 2", name="Guest")
    library.change("trim-hot-spot", key=library.spots[0]["key"], start=16, end=22)
    library.mark(0, title="Shipwreck")
    library.mark(1, dismissed=True)
    library.change("add-hot-spot", start=48, end=58)
    assert ends(logged_in) == [16, 22, 58]
    assert ends(logged_in, q="shipwreck", speaker="Guest") == [22]
    assert ends(logged_in, q="bought") == []


def test_an_edited_episode_catches_up_with_new_results(library, logged_in):
    library.mark(0, starred=True)
    analysis = library.recording.analyses.get()
    set_thresholds(analysis, {"applause": 0.9})
    assert ends(logged_in, kind="reaction") == [16, 23]


def test_pages_of_equal_scores_neither_repeat_nor_skip(logged_in, monkeypatch):
    monkeypatch.setattr("aedweb.search.searches.HOT_SPOTS_AT_ONCE", 2)
    recording, wanted = make_conversation(events=(), words=()), list(range(1, PAGE_SIZE + 6))
    for end in wanted:
        recording.hot_spots.create(start=0, end=end)
    assert ends(logged_in) + ends(logged_in, page=2) == wanted


def test_a_result_has_the_id_and_the_score_of_its_card(library, logged_in):
    library.change("add-hot-spot", start=library.spots[0]["start"], end=9)
    library.change("add-event", start=23, end=25, label="laughter")
    page = logged_in.get(reverse("search:hot_spots"), {"show": library.recording.show_id})
    cards = [(card["key"], card["score"]) for card in library.spots]
    assert [(hit.spot.pk, hit.score) for hit in page.context["found"].hits] == cards
    assert all(f"spot={key}" in page.text for key, _ in cards)


def test_a_filter_that_no_longer_exists_is_named(logged_in):
    assert (
        b"Show: This show no longer"
        in logged_in.get(reverse("search:hot_spots"), {"show": 9}).content
    )


def test_a_passage_is_searched_and_starred_like_a_hot_spot(library, logged_in):
    passage = library.recording.hot_spots.create(
        kind="passage", start=47, end=59, text="A story of the harbour"
    )
    passage.decide(starred=True)
    update_index(library.recording)
    assert ends(logged_in, q="harbour", starred="on", kind="passage") == [passage.end]
    assert ends(logged_in, q="harbour", kind="reaction") == []
    assert "Your clip" in logged_in.get("/hot-spots/?q=harbour").text


def test_a_person_is_found_by_what_they_say_in_a_hot_spot(library, logged_in):
    for number, name in enumerate(["Ann", "Ben", "Cy"], 1):
        library.change("name-speaker", speaker=f"Speaker {number}", name=name)
    library.mark(1, dismissed=True)
    library.change("trim-hot-spot", key=library.spots[0]["key"], start=9, end=23)
    assert library.spots[0]["speaker"] == "Ben"

    def speakers(**query):
        return [name for name in ("Ann", "Ben", "Cy") if ends(logged_in, speaker=name, **query)]

    assert speakers() == ["Ann", "Ben"]
    assert speakers(q="show") == ["Ann"]
    assert speakers(q="boat") == ["Ben"]
    assert speakers(q="show boat") == speakers(q="welcome") == []
    # Ann's sentence still reaches into it, but none of her words does.
    library.change("trim-hot-spot", key=library.spots[0]["key"], start=11.9, end=23)
    assert speakers() == ["Ben"]


@pytest.mark.no_worker
def test_a_hot_spot_is_starred_from_the_results_whatever_changed_since(page):
    recording = make_conversation()
    page.goto("/hot-spots/")
    with changing(recording):
        recording.hot_spots.first().decide(title="Wreck")
    first, second = page.get_by_role("button", name="Star").all()
    first.dblclick()
    for _ in range(2):
        second.press("Enter")
    page.get_by_role("link", name="Sounds").click()
    page.wait_for_url("**/sounds/*")
    assert list(recording.clips.values_list("title", "starred")) == [("Wreck", True)]
    page.go_back()
    expect(first).to_have_attribute("aria-pressed", "true")
    expect(second).to_have_attribute("aria-pressed", "false")


def test_a_read_only_account_sees_stars_but_cannot_press_them(read_only):
    with changing(recording := make_conversation()):
        recording.hot_spots.first().decide(starred=True)
    [star] = re.findall(r"<button[^>]*spot-star[^>]*>", read_only.get("/hot-spots/").text)
    assert 'aria-pressed="true"' in star and " disabled" in star
