"""Editing a clip by its text, on the page and through the API."""

import zipfile
from io import BytesIO

import numpy as np
import pytest
from playwright.sync_api import expect

from aedweb.analyses.models import Clip
from aedweb.api.models import issue_token
from aedweb.episodes.changes.clips import MOST_PARTS
from tests.support.audio import write_wav
from tests.support.episodes import (
    CONVERSATION,
    WORDS,
    analyse_again,
    audio_seconds,
    make_conversation,
)

WELCOME, BOAT, SANK = (5, 12), (12, 16), (16, 20)


def strike(editor, said, struck=True):
    key = editor.spots[0]["key"]
    editor.change("strike-words", key=key, start=said[0], end=said[1], struck=struck)
    return editor.spots[0]


def seconds(card):
    return sum(part["end"] - part["start"] for part in card["parts"])


def download(editor, *view, **query):
    return editor.client.get(editor.url(*view), query).getvalue()


@pytest.fixture
def send(client, user, editor):
    headers = {"Authorization": f"Bearer {issue_token(user)}"}

    def send(method, path="", **body):
        url = f"/api/{path or f'recordings/{editor.recording.pk}/clips'}"
        return getattr(client, method)(url, body, content_type="application/json", headers=headers)

    return send


def parts(*pairs):
    return [{"start": start, "end": end} for start, end in pairs]


def test_the_card_and_its_files_follow_the_cuts_which_outlast_other_changes(editor):
    strike(editor, BOAT)
    card = strike(editor, (16.8, 17.6))
    assert card["words"] == ["Welcome back to the show.", "It at the Café.", ""]
    assert seconds(card) == pytest.approx(18.25 - 4.8, abs=0.5)
    editor.mark(0, starred=True)
    sound = download(editor, "clip", "wav", spot=card["key"], start=4.75, end=23)
    assert audio_seconds(sound) == pytest.approx(seconds(card), abs=0.01)
    with zipfile.ZipFile(BytesIO(download(editor, "starred_zip", "wav"))) as archive:
        assert b"boat" not in archive.read(archive.namelist()[1])
    editor.change("replace-word", old="show", new="programme")
    editor.change("set-threshold", label="laughter", threshold=0.95)
    analyse_again(editor.recording, CONVERSATION[:3])
    assert editor.reload().spots[0]["parts"] == card["parts"]


@pytest.mark.parametrize("said", [WELCOME, BOAT, SANK])
def test_putting_back_leaves_the_suggestion_as_it_was(editor, said):
    before = editor.spots[0]
    assert strike(editor, said)["edges"] == before["edges"]
    assert strike(editor, said, False) == before
    assert not Clip.objects.exists()


def test_trimming_keeps_the_cuts_and_reset_takes_them_away(editor):
    card = strike(editor, BOAT)
    editor.change("trim-hot-spot", key=card["key"], start=6, end=30)
    cut = card["parts"][0]["end"], card["parts"][1]["start"]
    assert editor.spots[0]["parts"] == parts((6, cut[0]), (cut[1], 30))
    assert editor.attempt("trim-hot-spot", key=card["key"], start=13, end=15).status_code == 400
    editor.change("reset-edges", key=card["key"])
    assert editor.spots[0]["parts"] == parts((4.75, 23))


def test_undoing_tighten_keeps_what_was_struck_out_since(editor, send):
    sound = np.random.default_rng(0).uniform(-0.3, 0.3, 60 * 16_000)
    sound[23 * 16_000 : 26 * 16_000] = sound[44 * 16_000 : 48 * 16_000] = 0
    write_wav(editor.recording.original_path(), sound)
    made = send("post", parts=parts((26, 58)), tightened=True).json()
    assert made["tightened"] and made["duration"] < 30
    editor.reload().change("strike-words", key=made["id"], start=26, end=33, struck=True)
    undone = send("patch", f"clips/{made['id']}", tightened=False).json()
    assert (len(undone["parts"]), undone["tightened"]) == (1, False)
    assert undone["text"] == "Here is a new one. Good night to you all."


def test_a_reel_plays_once_what_any_starred_clip_keeps(editor, send):
    send("post", parts=parts((5, 8), (12, 20)), starred=True)
    send("post", parts=parts((6, 10), (14, 16), (18, 22)), starred=True)
    assert audio_seconds(download(editor, "reel", "wav")) == pytest.approx(5 + 10, abs=0.01)


def test_a_program_makes_edits_downloads_and_deletes_a_clip(send):
    made = send("post", parts=parts((12, 16), (21, 23), (33, 40)), title="Boats").json()
    assert (made["text"], made["duration"]) == ("I bought a boat. Here is a new one.", 13)
    assert made["why"].startswith("Added by hand. 2.0 s of reaction")
    url = f"clips/{made['id']}"
    changed = send("patch", url, parts=parts((12, 14), (14, 16), (48, 50)), starred=True).json()
    assert changed["parts"] == parts((12, 16), (48, 50))
    assert (changed["title"], changed["starred"], changed["reactions"]) == ("Boats", True, [])
    assert send("get", url).json() == changed
    assert audio_seconds(send("get", f"{url}/file", format="wav").getvalue()) == pytest.approx(6)
    assert [send(method, url).status_code for method in ("delete", "get")] == [204, 404]


def test_bad_parts_are_refused_with_their_cause(send):
    for pairs, cause in {
        (): "at least",
        ((1, 5), (4, 8)): "parts.1: It overlaps",
        ((10, 15), (1, 5)): "parts.1: The parts must be in order",
        ((5, 5),): "parts.0: It must end after",
        ((50, 61),): "within 0 to 60.0 s",
        ((-1, 5),): "parts.0: It must lie within",
        ((1, 2),) * (MOST_PARTS + 1): f"at most {MOST_PARTS}",
    }.items():
        response = send("post", parts=parts(*pairs))
        assert response.status_code == 422 and cause in response.json()["error"]
    assert not Clip.objects.exists()


@pytest.mark.no_worker
def test_words_are_struck_out_by_mouse_and_keyboard_and_playback_skips_them(site, page):
    page.goto(f"/episodes/{make_conversation().pk}/?t=5")
    struck = page.locator(".script-text [role=deletion]")
    page.get_by_role("button", name="Strike out this sentence").nth(1).click()
    expect(struck).to_have_text([word.text for word in WORDS[5:9]])
    for key in ("e", "ArrowRight", "Delete"):
        page.keyboard.press(key)
    expect(struck).to_have_count(5)
    page.keyboard.press("Delete")
    expect(struck).to_have_count(4)
    expect(page.locator(".spot-open .spot-meta")).to_contain_text("14 s · 1 cut")
    page.locator(".script-text span", has_text="show.").click()
    page.evaluate("""() => document.querySelector("audio").onseeked = ({ target }) =>
        document.body.toggleAttribute("data-skipped", target.currentTime > 15)""")
    page.keyboard.press("Enter")
    expect(page.locator("body[data-skipped]")).to_be_attached()
