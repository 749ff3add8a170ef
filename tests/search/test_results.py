import csv
import io

import pytest
from playwright.sync_api import expect

from aedweb.analyses.models import Person
from aedweb.recordings.models import Recording
from aedweb.search.index import update_index
from tests.search.test_meaning import read_the_words
from tests.support.episodes import Editor, make_conversation, make_interview
from tests.support.search import starts


@pytest.fixture
def boats(logged_in):
    editor = Editor(logged_in, make_conversation(title="Boats"))
    editor.change("name-speaker", speaker="Speaker 1", name="Ada Lovelace")
    return editor


def sheet(client, **query):
    text = client.get("/search/", {"format": "csv", **query}).getvalue().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_a_persons_sentences_are_listed_without_a_query(boats, logged_in):
    said = ["Welcome back to the show.", "We raised some money.", "Here is a new one."]

    def listed(**more):
        query = {"speaker": "Ada Lovelace", **more}
        texts = [hit["text"] for hit in logged_in.get("/api/search", query).json()["items"]]
        assert [hit.text for hit in logged_in.get("/search/", query).context["found"].hits] == texts
        assert [row["text"] for row in sheet(logged_in, **query)] == texts
        return texts

    assert listed() == said
    assert listed(reaction="applause") == said[1:]
    assert listed(starred=True) == listed(since="2024-01-01") == []
    for query in ("", "q=", "speaker=Ada+Lovelace&match=meaning"):
        assert logged_in.get(f"/api/search?{query}").json()["error"].startswith("q: ")


def test_a_sentence_that_reaches_into_a_persons_is_not_theirs(boats, logged_in):
    sentences = boats.recording.sentences
    after = sentences.filter(start__gt=sentences.get(text__startswith="Welcome").start).first()
    sentences.filter(text__startswith="Welcome").update(end=after.start + 0.5)
    update_index(boats.recording)
    assert starts(logged_in, "bought") == [after.start]
    assert starts(logged_in, "bought", speaker="Ada Lovelace") == []
    assert starts(logged_in, "welcome", speaker="Ada Lovelace")


def test_an_impossible_namesake_is_refused(boats, logged_in):
    address = f"/people/{Person.objects.get().pk}/namesakes"
    assert logged_in.post(address, {"namesakes": 10**30}).status_code == 400


def test_a_name_is_found_by_the_start_of_its_words(boats, logged_in):
    found = {x: len(logged_in.get("/people/", {"q": x}).context["rows"]) for x in ("love a", "da")}
    assert found == {"love a": 1, "da": 0}


def test_the_csv_dates_a_hit_as_closely_as_is_known(boats, logged_in):
    for aired, date in {"2024-03-04T13:00:00": "2024-03-04", "1959": "1959", None: ""}.items():
        Recording.objects.update(aired=aired)
        assert [row["date"] for row in sheet(logged_in, q="money")] == [date]


@pytest.mark.django_db(transaction=True)
def test_only_the_page_turns_to_meaning_unasked_and_says_so(boats, logged_in):
    query = {"q": "fundraising donations"}
    unread = logged_in.get("/search/", query)
    assert (unread.status_code, "could not be searched by meaning" in unread.text) == (200, True)
    assert logged_in.get("/search/", query | {"match": "meaning"}).status_code == 503

    read_the_words()
    page = logged_in.get("/search/", query).text
    assert "The words found nothing" in page and "We raised some money." in page
    assert "format=csv&amp;match=meaning" in page
    assert logged_in.get("/api/search", query).json()["items"] == sheet(logged_in, **query) == []
    [hit] = logged_in.get("/api/search", query | {"match": "meaning"}).json()["items"]
    [row] = sheet(logged_in, **query, match="meaning")
    assert float(row["score"]) == hit["score"] > 0
    assert "The words found nothing" not in logged_in.get("/search/?q=money&page=2").text


def test_near_spellings_are_links_within_the_same_view_and_filters(boats, logged_in):
    page = logged_in.get("/hot-spots/?q=money+raized&reaction=applause&page=2").text
    assert 'href="?q=money+raised&amp;reaction=applause"' in page
    assert logged_in.get("/api/search?q=raized").json()["near_spellings"] == ["raised"]
    assert logged_in.get("/api/search?q=raised").json()["near_spellings"] == []


@pytest.mark.no_worker
def test_a_hit_opens_at_its_sentence_on_a_phone(page):
    make_interview()
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("/search/?q=father")
    page.locator(".spot-heading a").last.click()
    marked = page.locator("#transcript [aria-current]")
    expect(marked).to_have_attribute("data-start", "235")
    expect(marked).to_be_in_viewport(ratio=1)
