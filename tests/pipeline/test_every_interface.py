"""One file gives the same findings through the site, the command line and Python."""

import json
import re

import numpy as np
import pytest
from django.core.management import call_command

import detection
from aedweb.analyses import actions
from aedweb.api.models import issue_token
from aedweb.detectors.models import runtime
from aedweb.recordings.transcripts import load_transcript, stored_embeddings
from detection.audio.decode import AudioStream
from detection.core.events import SAMPLE_RATE
from tests.support.audio import write_wav
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def in_the_words_of_the_library(row):
    """The API has more fields, a reaction's whole event, and speakers as the page names them."""
    labels = [reaction["label"] for reaction in row.get("reactions", ())]
    speaker = re.sub("^Speaker ", "S", row.get("speaker", ""))
    return row | {
        "reactions": [*dict.fromkeys(labels)],
        "speaker": speaker,
        "reason": row.get("why"),
        "title": row.get("draft_title") or row.get("title"),
    }


def test_the_site_the_command_and_python_agree(corpus, client, user, tmp_path):
    path = tmp_path / "show.wav"
    write_show(path, corpus)
    result = detection.analyze(path, passage_length=20, runtime=runtime())
    found = result.to_dict()
    call_command("analyze", path, "--out", tmp_path, "--format", "json", "--passage-length", 20)
    assert json.loads((tmp_path / "show.json").read_text()) == found

    recording, _ = actions.submit(path)
    run_jobs()
    assert recording.transcript_pieces.count() > 1, "The hot spots' words come first."
    assert load_transcript(recording) == result.transcript
    vectors = stored_embeddings(recording).vectors
    assert np.array_equal(vectors, result.transcript.embeddings.vectors)
    url, headers = (
        f"/api/recordings/{recording.pk}",
        {"Authorization": f"Bearer {issue_token(user)}"},
    )
    client.post(f"{url}/passages?length=20", headers=headers)
    for part in ("events", "hot_spots", "passages", "chapters"):
        rows = client.get(f"{url}/{part.replace('_', '-')}", headers=headers).json()["items"]
        assert found[part], part
        shown = map(in_the_words_of_the_library, rows)
        assert [{key: row[key] for key in found[part][0]} for row in shown] == found[part]


def write_show(path, corpus):
    """A minute with laughs, and then one without."""
    names = ("tonight-show-chat.opus", "reagan.opus")
    parts = [np.concatenate([*AudioStream(corpus / "broadcasts" / name)]) for name in names]
    write_wav(path, np.concatenate([part[: 60 * SAMPLE_RATE] for part in parts]))
