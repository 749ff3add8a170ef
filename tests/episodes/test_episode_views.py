import zipfile
from io import BytesIO

import numpy as np
import pytest

from aedweb.episodes.state import scaled, thinned
from aedweb.recordings.models import Recording
from detection.core.events import Span
from detection.core.evidence import Scores
from detection.exports.episode import safe_filename
from detection.exports.formats import EXPORTS
from tests.support.episodes import (
    CONVERSATION,
    Editor,
    analyse_again,
    audio_seconds,
    make_conversation,
)
from tests.support.factories import set_thresholds


def test_an_edit_made_on_an_old_state_is_refused_and_answered_with_the_new_one(editor, colleague):
    Editor(colleague, editor.recording).mark(0, title="Theirs")
    response = editor.attempt("mark-hot-spot", key=editor.spots[0]["key"], title="Mine")
    assert response.status_code == 409
    assert response.json()["result"]["hotSpots"][0]["title"] == "Theirs"


def test_thresholds_applied_elsewhere_are_not_overwritten_unseen(editor):
    analysis = editor.recording.analyses.get()
    set_thresholds(analysis, {"music": 0.3})
    assert editor.attempt("set-threshold", label="music", threshold=0.9).status_code == 409


def test_polling_sends_the_result_only_when_it_has_changed(editor):
    seen = {"revision": editor.result["revision"]}
    assert "result" not in editor.client.get(editor.url("state"), seen).json()
    editor.mark(0, starred=True)
    assert "result" in editor.client.get(editor.url("state"), seen).json()


def test_another_detectors_stored_result_can_be_shown_again(editor):
    analyse_again(editor.recording, CONVERSATION[:1])
    ((first, _),) = editor.reload().result["otherResults"]
    editor.client.post(editor.url("show_result"), {"analysis": first})
    assert editor.reload().spans("laughter") == [(20, 23)]


def test_score_curves_keep_short_peaks_when_thinned(editor):
    query = {"start": 0, "end": 60, "points": 6}
    answer = editor.client.get(editor.url("curves", "scores"), query).json()
    assert answer["step"] == 10
    assert answer["curves"]["laughter"] == [0.02, 0.02, 0.9, 0.02, 0.02, 0.02]


def test_features_are_averaged_and_fill_their_lane():
    features = Scores(("energy", "flat"), 1.0, np.array([[10, 3], [10, 3], [10, 3], [30, 3]] * 50))
    curves = thinned(scaled(features), Span(0, 4), 2, peaks=False)["curves"]
    assert curves == {"energy": [0, 0.5], "flat": [0, 0]}


@pytest.mark.parametrize("format", ["mp3", "wav"])
def test_starred_clips_come_as_a_zip_and_as_a_reel(editor, format):
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=16, end=22)
    editor.mark(0, starred=True, title="../Boat")
    editor.mark(1, starred=True)
    archive = zipfile.ZipFile(
        BytesIO(editor.client.get(editor.url("starred_zip", format)).getvalue())
    )
    names = ["01 Boat", f"02 {safe_filename(editor.spots[1]['draftTitle'])}"]
    assert archive.namelist() == [f"{x}.{kind}" for x in names for kind in (format, "srt", "txt")]
    assert archive.read("01 Boat.txt").decode() == "[0:00] Speaker 2: It sank at the Café.\n"
    assert b"00:00:04,000 --> 00:00:06,000\n[laughter]" in archive.read("01 Boat.srt")
    lengths = [audio_seconds(archive.read(f"{name}.{format}")) for name in names]
    assert lengths == pytest.approx([6, 18.25], abs=0.08)
    reel = editor.client.get(editor.url("reel", format))
    assert audio_seconds(reel.getvalue()) == pytest.approx(24.25, abs=0.08)


def test_a_reel_of_nothing_says_so(editor):
    assert b"is starred" in editor.client.get(editor.url("reel", "mp3")).content


def test_exports_carry_the_edits(editor):
    editor.mark(0, title="The boat")
    editor.mark(1, dismissed=True)
    editor.change("name-speaker", speaker="Speaker 1", name="Host")
    editor.change("add-event", start=1, end=2, label="jingle")
    texts = {
        key: editor.client.get(editor.url("export", key)).getvalue().decode() for key in EXPORTS
    }
    assert "Host" in texts["csv"]
    assert "jingle" in texts["audacity"]
    assert "The boat" in texts["reaper"]
    assert "R2" not in texts["reaper"]
    assert "The boat" in texts["soundbites"]
    assert "I bought a boat." in texts["vtt"]
    starred = editor.client.get(editor.url("export", "reaper"), {"starred": ""}).getvalue()
    assert b"R1" not in starred


def test_hostile_titles_stay_a_file_name_in_headers(logged_in):
    title = 'a"; filename="../evil.exe\r\nSet-Cookie: x=1'
    editor = Editor(logged_in, make_conversation(title=title))
    clip = logged_in.get(editor.url("clip", "wav"), {"start": 1, "end": 2, "title": title})
    for response, suffix in [(clip, ".wav"), (logged_in.get(editor.url("export", "srt")), ".srt")]:
        assert response.getvalue()
        kind, _, name = response["Content-Disposition"].partition('; filename="')
        assert kind == "attachment"
        assert name.endswith(f'{suffix}"')
        assert not set(name[:-1]) & set('"/\r\n')


@pytest.mark.parametrize("link", ["https://example.org/1", "javascript:alert(1)"])
def test_the_page_shows_the_date_the_description_and_only_a_web_link(editor, link):
    Recording.objects.update(aired="2024-01-08", description="<b>Boats</b>", link=link)
    page = editor.client.get(editor.url("episode")).text
    assert "8 Jan 2024" in page
    assert "&lt;b&gt;Boats" in page
    assert (link in page) == link.startswith("https")
