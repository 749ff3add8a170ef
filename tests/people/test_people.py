from dataclasses import replace
from itertools import permutations

import pytest

from aedweb.analyses.models import Person, Speaker, Summary
from aedweb.api.models import issue_token
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.people import actions
from aedweb.people.voices import suggest
from aedweb.totals.tables import Totals
from tests.support.episodes import CONVERSATION, HOSTILE, Editor, analyse_again, make_conversation
from tests.support.factories import make_analysis, run_jobs


def person(name):
    return Person.objects.get(name=name)


def do(editor, name, action, /, **fields):
    response = editor.client.post(
        f"/people/{person(name).pk}/{action}", fields, headers={"Accept": "application/json"}
    )
    assert response.status_code == 200, response.json()
    editor.reload()


def speaker(editor, title):
    return editor.recording.speakers.shown().get(title=title).pk


def suggested(**narrowing):
    rows = Speaker.objects.in_bulk()
    return {
        (
            rows[x.speaker].recording.title,
            rows[x.speaker].title,
            Person.objects.get(pk=x.person).name,
        )
        for x in suggest(**narrowing)
    }


def minutes():
    return {
        x["person"]: (x["recordings"], x["speech_minutes"]) for x in Totals({"by": "person"}).rows()
    }


def test_a_suggestion_is_no_fact_until_it_is_confirmed(episodes, logged_in):
    _, second = episodes

    def facts():
        hits = logged_in.get("/api/search?q=money&speaker=ann").json()["count"]
        exported = b"Ann" in logged_in.get(second.url("export", "csv")).getvalue()
        return minutes(), hits, exported

    assert suggested() == suggested(recording=second.recording) == {("Two", "Speaker 1", "Ann")}
    assert facts() == ({"Ann": (1, 0.35)}, 1, False)
    do(second, "Ann", "voices/confirm", only=speaker(second, "Speaker 1"))
    assert facts() == ({"Ann": (2, 0.7)}, 2, True)
    assert suggested() == set()
    second.change("undo-speakers")
    assert suggested() == {("Two", "Speaker 1", "Ann")}


def test_a_rejection_outlasts_analyses_that_renumber_or_split_the_voice(episodes):
    _, second = episodes
    do(second, "Ann", "voices/reject", only=(rejected := speaker(second, "Speaker 1")))
    assert suggested() == set()
    analyse_again(second.recording, CONVERSATION)
    assert suggested() == set()
    # The smaller part, which gets a new row, is now the one that sounds like Ann.
    split = [replace(x, speaker="S4") if x.span.start == 26 else x for x in CONVERSATION]
    analyse_again(second.recording, split)
    assert suggested() == set()
    do(second, "Ann", "voices/reconsider", only=rejected)
    assert {recording for recording, *_ in suggested()} == {"Two"}


def test_rejecting_a_confirmed_speaker_takes_the_name_off(episodes):
    _, second = episodes
    second.change("name-speaker", speaker="Speaker 1", name=" ANN")
    assert "Ann" in second.speakers
    do(second, "Ann", "voices/reject", only=speaker(second, "Ann"))
    assert ("Speaker 1" in second.speakers, suggested()) == (True, set())


def test_many_are_named_at_once_and_a_job_rebuilds_them(episodes, monkeypatch):
    first, second = episodes
    make_conversation(title="Three")
    monkeypatch.setattr(actions, "MOST_REBUILT_AT_ONCE", 1)
    do(second, "Ann", "voices/confirm", speakers=[x.speaker for x in suggest()])
    assert ("Ann" in second.speakers, minutes()) == (True, {"Ann": (3, 1.05)})
    do(second, "Ann", "rename", name="Anna", old_name="Ann")
    assert Summary.objects.filter(stale=True).count() == 3

    def names():
        """On the episode page, in an export, and in hits of both kinds."""
        exported = second.client.get(second.url("export", "csv")).getvalue().decode()
        hits = second.client.get("/api/search?q=money").json()["items"]
        spots = second.client.get("/hot-spots/?q=money&kind=reaction").context["found"].hits
        first_name = next(iter(second.reload().speakers))
        assert (first_name in exported, "Ann," in exported) == (True, False)
        return {first_name, *(x["speaker"] for x in hits), *(x.speaker for x in spots)}

    assert names() == {"Anna"}
    assert ">Anna<" in second.client.get(f"/people/in-episode/{second.recording.pk}").text
    do(first, "Anna", "delete")
    assert names() == {"Speaker 1"}
    assert Job.objects.filter(name="rebuild_stale", state="queued").count() == 3
    run_jobs()
    assert names() == {"Speaker 1"}
    assert not Speaker.objects.filter(title__startswith="Ann").exists()
    assert not Summary.objects.filter(stale=True).exists()


def test_a_late_confirmation_does_not_replace_a_typed_name(episodes):
    _, second = episodes
    offered = speaker(second, "Speaker 1")
    second.change("name-speaker", speaker="Speaker 1", name="Bea")
    do(second, "Ann", "voices/confirm", only=offered)
    assert "Bea" in second.speakers


def test_deleting_erases_the_voice_until_it_is_named_again(episodes):
    first, _ = episodes
    row = Speaker.objects.filter(pk=speaker(first, "Ann"))
    first.change("name-speaker", speaker="Ann", name="Anne")
    do(first, "Ann", "delete")
    first.change("undo-speakers")
    assert "Speaker 1" in first.speakers
    first.change("name-speaker", speaker="Speaker 1", name="Ann")
    do(first, "Ann", "delete")
    analyse_again(first.recording, CONVERSATION)
    actions.drop_unused_people(None)
    assert (bytes(row.get().embedding), suggested(), Person.objects.count()) == (b"", set(), 0)
    first.reload().change("name-speaker", speaker="Speaker 1", name="Bea")
    assert suggested() == {("Two", "Speaker 1", "Bea")}


@pytest.mark.parametrize("voices", [{26: "S4"}, {12: "S1"}], ids=["split", "pooled"])
def test_a_deleted_voice_does_not_return_under_another_row(episodes, voices):
    first, second = episodes
    second.change("name-speaker", speaker="Speaker 1", name="Bea")
    do(first, "Ann", "delete")
    events = [replace(x, speaker=voices.get(x.span.start, x.speaker)) for x in CONVERSATION]
    analyse_again(first.recording, events)
    stored = [row.turns for row in first.recording.speakers.all() if bytes(row.embedding)]
    assert [[48, 58]] in stored
    assert not any(start in (5, 26) for turns in stored for start, _ in turns)
    assert suggested() == set()


def test_merging_joins_their_speakers_and_keeps_rejections(episodes):
    first, second = episodes
    first.change("name-speaker", speaker="Speaker 2", name="Ben")
    do(second, "Ben", "voices/reject", only=speaker(second, "Speaker 2"))
    do(first, "Ben", "merge", target=person("Ann").pk)
    assert first.speakers == {"Ann": 29, "Speaker 3": 10}
    assert [x.title for x in person("Ann").rejections.all()] == ["Speaker 2"]
    first.change("separate-speakers", speaker="Ann")
    assert first.speakers == {"Ann": 21, "Speaker 2": 8, "Speaker 3": 10}


def test_within_a_show_a_name_is_one_persons(episodes):
    first, _ = episodes
    first.change("name-speaker", speaker="Speaker 2", name="Bem")
    first.change("name-speaker", speaker="Bem", name="Ben")
    assert [x.name for x in Person.objects.listed()] == ["Ann", "Ben"]
    for name, cause in {"ben": "merge them", "Speaker 2": "unnamed", " ": "required"}.items():
        url = f"/people/{person('Ann').pk}/rename"
        assert cause in first.post(url, name=name, old_name="Ann").json()["error"]
    do(first, "Ann", "rename", name="Bem", old_name="Ann")
    assert set(first.speakers) == {"Bem", "Ben", "Speaker 3"}


def _merge_people(editor):
    do(editor, "Ben", "merge", target=Person.objects.get(name__startswith="Ann").pk)


def _undo(editor):
    editor.attempt("undo-speakers")
    editor.reload()


STEPS = {
    "merge people": _merge_people,
    "merge speakers": lambda x: x.change(
        "name-speaker", speaker=next(iter(x.speakers)), name=list(x.speakers)[-1]
    ),
    "rename": lambda x: do(x, "Ann", "rename", name="Anna", old_name="Ann"),
    "undo": _undo,
}


@pytest.mark.parametrize("order", list(permutations(STEPS))[::2])
def test_the_episode_and_the_people_agree_after_any_order_of_changes(episodes, order):
    first, _ = episodes
    first.change("name-speaker", speaker="Speaker 2", name="Ben")
    first.change("hint-speakers", count=3)
    for step in [*order, "undo", "undo", "undo"]:
        STEPS[step](first)
        named = {x: y for x, y in first.speakers.items() if not x.startswith("Speaker")}
        assert minutes() == {name: (1, round(seconds / 60, 2)) for name, seconds in named.items()}
        assert sum(first.speakers.values()) == 39


def test_voices_are_compared_only_within_one_version_of_the_embeddings(logged_in):
    builtin = Detector.objects.builtin()
    weights = builtin.weights()
    adapted = Detector.objects.create_from(replace(weights, settings={"adapted": 1}), "Adapted")
    old = Detector.objects.create(
        engine="neural", sha256="0", rules_json=builtin.rules_json, retired=True
    )
    made = {
        title: make_analysis(CONVERSATION, title=title, detector=detector).recording
        for title, detector in {"Old": old, "New": builtin, "Adapted": adapted}.items()
    }
    Editor(logged_in, made["Old"]).change("name-speaker", speaker="Speaker 1", name="Ann")
    page = logged_in.get(f"/people/{person('Ann').pk}/").text
    assert suggested() == set()
    assert "2 recordings were not compared" in page
    assert "Learn this voice anew" in page
    make_analysis(CONVERSATION, recording=made["Old"])
    assert suggested() == {("New", "Speaker 1", "Ann"), ("Adapted", "Speaker 1", "Ann")}
    do(Editor(logged_in, made["Old"]), "Ann", "relearn")
    assert made["Old"].analyses.unfinished().get().detector == builtin


def test_names_stay_text(episodes, logged_in):
    _, second = episodes
    do(second, "Ann", "rename", name=HOSTILE, old_name="Ann")
    own, episode = person(HOSTILE).pk, second.recording.pk
    for url in (
        "/people/",
        f"/people/{own}/",
        f"/people/in-episode/{episode}",
        "/totals/?by=person",
    ):
        page = logged_in.get(url).text
        assert ("&lt;img src=x" in page, "<img src=x" in page) == (True, False)


def test_the_api(episodes, client, user):
    first, second = episodes
    token = {"Authorization": f"Bearer {issue_token(user)}"}

    def call(method, path, **data):
        options = {"data": data, "content_type": "application/json"} if data else {}
        return getattr(client, method)(f"/api/people{path}", headers=token, **options)

    (ann,) = call("get", "").json()["items"]
    own = f"/{ann['id']}"
    assert (ann["name"], ann["programmes"], ann["seconds"]) == ("Ann", 1, 21)
    (voice,) = call("get", f"{own}/suggestions").json()["items"]
    assert (voice["recording"], voice["start"], voice["end"]) == (second.recording.pk, 30, 36)
    confirmed = call("post", f"{own}/voices/confirm", speakers=[voice["speaker"], 9999])
    assert confirmed.json() == {"decided": 1}
    assert [x["title"] for x in call("get", f"{own}/programmes").json()["items"]] == ["Two", "One"]
    assert call("patch", own, name="Anna").json()["name"] == "Anna"
    assert call("patch", own, name=" ").status_code == 400
    first.reload().change("name-speaker", speaker="Speaker 2", name="Ben")
    assert call("post", f"/{person('Ben').pk}/merge", into=ann["id"]).json()["seconds"] == 50
    assert call("delete", own).status_code == 204
    assert call("get", "").json()["count"] == 0
