"""A transcript from a person or a feed takes the place of the model's."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from aedweb.analyses.transcription import request_transcript
from aedweb.api.models import issue_token
from aedweb.feeds.actions import add_feed, request_check
from aedweb.feeds.models import Entry, Feed
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import load_transcript
from tests.feeds.podcast_host import PodcastHost, sound
from tests.support.episodes import make_conversation
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def vtt(*cues):
    lines = [f"00:{start:06.3f} --> 00:{end:06.3f}\n{text}" for start, end, text in cues]
    return "\n\n".join(["WEBVTT", *lines]).encode()


def give(editor, first, second):
    cues = (5, 12, f"<v {first}>Hello there."), (12, 20, f"<v {second}>I bought a boat.")
    url = reverse("library:transcript", args=[editor.recording.pk])
    assert editor.post(url, transcript=SimpleUploadedFile("a.vtt", vtt(*cues))).status_code == 200
    return [(row[2], row[3]) for row in editor.reload().result["sentences"]]


def test_a_file_gives_words_and_names_but_people_have_the_last_word(editor):
    editor.change("replace-word", old="boat", new="dinghy")
    assert give(editor, "Ann", "Ben") == [("Hello there.", "Ann"), ("I bought a dinghy.", "Ben")]
    assert [name for _, name in give(editor, "Ben", "Ann")] == ["Ben", "Ann"]
    editor.change("name-speaker", speaker="Ben", name="Cy")
    assert [name for _, name in give(editor, "Di", "Ann")] == ["Cy", "Ann"]
    request_transcript(editor.recording, again=True)
    run_jobs()
    assert "given" not in load_transcript(editor.recording).models


def test_the_api_takes_it_with_the_upload_and_needs_no_model(client, user, settings):
    settings.TRANSCRIBER = "/missing"
    headers, audio = {"Authorization": f"Bearer {issue_token(user)}"}, sound()

    def upload(words):
        files = {"file": ("a.wav", audio), "transcript": ("a.vtt", words)}
        data = {name: SimpleUploadedFile(*file) for name, file in files.items()}
        return client.post("/api/recordings", data, headers=headers)

    assert "transcript cannot be read" in upload(b"Mere text").json()["error"]
    assert not Recording.objects.exists()
    url = f"/api/recordings/{upload(vtt((0.2, 1.8, 'Good evening.'))).json()['id']}"
    run_jobs()
    late = {"file": SimpleUploadedFile("a.vtt", vtt((30, 31, "Too late.")))}
    assert "after the end" in client.post(f"{url}/transcript", late, headers=headers).text
    answer = client.get(url, headers=headers).json()
    assert (answer["words_by"], answer["words_state"], answer["error"]) == (["given"], "done", "")
    assert [x.text for x in load_transcript(Recording.objects.get()).words] == [
        " Good",
        " evening.",
    ]


@pytest.fixture
def host(settings):
    settings.FEED_PRIVATE_HOSTS = [(host := PodcastHost()).name]
    yield host
    host.close()


SHIFTED = vtt(
    (0, 7, "<v Ann>Welcome back to the show."),
    (7, 15, "<v Ben>I bought a boat. It sank at the Quay."),
    (21, 35, "<v Ann>We raised some money. Here is a new one."),
)


@pytest.mark.parametrize(
    ("content", "warning"),
    [(SHIFTED, ""), (vtt((0, 9, "Nothing of the kind was said.")), "not match"), (None, "404")],
    ids=["shifted", "another's", "missing"],
)
def test_a_feeds_is_used_where_it_matches(host, content, warning):
    recording = make_conversation()
    host.routes |= {"/audio/1.wav": recording.original.read(), "/words": content}
    recording.original.close()
    tags = [("/page", "text/html", "en"), ("/de", "text/vtt", "de"), ("/words", "text/vtt", "en")]
    tag = '<podcast:transcript url="{}" type="{}" language="{}"/>'
    host.publish(1, more="".join(tag.format(*fields) for fields in tags))
    request_check(add_feed(host.url())[0])
    run_jobs()
    assert Entry.objects.get().recording == recording
    assert warning in " ".join(warnings := recording.transcript_origin["warnings"])
    assert bool(warnings) == bool(warning)
    sentence = recording.sentences.get(text__startswith="It sank")
    assert sentence.start == pytest.approx(16)
    expected = ("Café.", "Speaker 2") if warning else ("Quay.", "Ben")
    assert (sentence.text.split()[-1], sentence.speaker.title) == expected


@pytest.mark.parametrize(("former", "language"), [("en", ""), ("es", "es")])
def test_a_language_that_an_upgrade_took_for_the_tag_returns_if_it_is_not(host, former, language):
    host.publish()
    show = Show.objects.create(name="Tide", language_hint=former)
    request_check(
        Feed.objects.create(address=host.url(), show=show, conditions={"language": former})
    )
    run_jobs()
    assert Show.objects.values_list("language", "language_hint").get() == (language, "en")
