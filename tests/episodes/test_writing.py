"""A language model's titles, posts and summary, from a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db import connection

from aedweb.analyses import writing
from aedweb.analyses.models import Summary, Writing
from aedweb.analyses.rebuild import changing, mark_stale
from aedweb.analyses.transcription import give_file, request_transcript
from aedweb.analyses.writing import complete, request_writing
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import run_next
from aedweb.recordings.models import Recording, Show
from detection.core.errors import DetectionError
from tests.support.episodes import Editor, make_conversation
from tests.support.site import wait_for

KEY = "sk-very-secret"


def saying(text, finish="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": "first"}, {"id": "second"}]})

    def do_POST(self):
        self.server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if answer := self.server.answer(len(self.server.asked)):
            self.reply(*answer)

    def reply(self, status, body):
        self.server.seen.add((self.path, self.headers["Authorization"]))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(settings):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.seen = [], set()
        server.answer = lambda count: saying(f"Answer {count}")
        settings.LLM_URL = f"http://127.0.0.1:{server.server_port}"
        settings.LLM_MODEL, settings.LLM_KEY = "", KEY
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture
def recording(db, server):
    recording = make_conversation(show=Show.objects.create(name="Boats", language="fr"))
    request_writing(recording, asked=True)
    return recording


def jobs():
    return Job.objects.filter(name="write")


def work():
    """Only the writing: the other jobs would load models."""
    Job.objects.filter(state=State.QUEUED).exclude(name__in=["write", "rebuild_stale"]).delete()
    while run_next("tests"):
        pass


def texts(recording):
    cards = [text for x in recording.hot_spots.all() for text in (x.draft_title, x.post)]
    chapters = [x.title for x in recording.chapters.all()]
    return [*cards, *chapters, Summary.objects.get(pk=recording.pk).abstract]


def answers(recording, first=1):
    return [f"Answer {first + index}" for index in range(len(texts(recording)))]


def test_it_writes_everything_once_and_the_best_card_first(server, recording):
    work()

    assert texts(recording) == answers(recording)
    assert len(server.asked) == len(texts(recording))
    prompt = server.asked[0]["messages"][0]["content"]
    assert recording.hot_spots.first().text in prompt and "in French" in prompt
    assert server.asked[0]["model"] == "first"
    assert server.seen == {(f"/v1/{x}", f"Bearer {KEY}") for x in ("models", "chat/completions")}
    assert jobs().get().state == State.DONE


def test_only_a_large_change_asks_again(server, recording, logged_in):
    work()
    before, job, spot = texts(recording), jobs().get(), recording.hot_spots.first()
    editor = Editor(logged_in, recording)
    editor.change("trim-hot-spot", key=spot.pk, start=spot.start + 1, end=spot.end - 1)
    with changing(recording):
        recording.word_edits.create(old="boat", new="yacht")
    assert (texts(recording), jobs().get()) == (before, job)

    editor.reload().change("add-hot-spot", start=48, end=58, title="Mine")
    count = len(server.asked)
    work()
    added = recording.hot_spots.get(start=48)
    assert (added.title, added.post) == ("Mine", f"Answer {count + 1}")


def test_a_clip_is_written_about_afresh_without_its_struck_words(server, recording, logged_in):
    work()
    editor, spot = Editor(logged_in, recording), recording.hot_spots.first()
    struck = recording.sentences.filter(start__gte=spot.start).first()
    server.asked.clear()
    editor.change(
        "strike-words", key=spot.pk, start=struck.start, end=struck.start + 1, struck=True
    )
    work()
    cut = recording.hot_spots.get(pk=spot.pk)
    assert len(cut.text) < len(spot.text)
    assert (cut.draft_title, cut.post) == ("Answer 1", "Answer 2")
    prompts = [x["messages"][0]["content"] for x in server.asked]
    assert [f"<transcript>\n{cut.text}\n</" in x for x in prompts] == [True, True]

    editor.reload().change("mark-hot-spot", key=spot.pk, tightened=True)
    work()
    assert len(server.asked) == 2


def test_a_persons_and_a_publishers_chapter_titles_stand(recording, logged_in):
    work()
    with changing(recording):
        Recording.objects.update(given_chapters=[[0, "Theirs"], [50, "Farewell"]])
    last = recording.chapters.last()
    Editor(logged_in, recording).change("name-chapter", key=last.pk, title="Mine")
    work()

    assert [x.title for x in recording.chapters.all()] == ["Theirs", "Mine"]
    assert Writing.objects.filter(kind="chapter", start=50).count() == 0


def test_new_words_are_written_about_afresh(server, recording):
    work()
    count = len(server.asked)
    give_file(recording, b"WEBVTT\n\n00:12.000 --> 00:20.000\nMy goat ate the sail.\n")
    work()
    assert recording.hot_spots.first().draft_title == f"Answer {count + 1}"


def test_it_starts_with_new_words_and_waits_for_them(db, server, settings):
    recording, url = make_conversation(), settings.LLM_URL
    mark_stale(Recording.objects.all())
    work()
    assert not jobs().exists()

    hearing = request_transcript(recording)
    Job.objects.filter(pk=hearing.pk).update(state=State.RUNNING)
    for settings.LLM_URL in ("", url):
        with changing(recording):
            pass
        work()
        assert jobs().count() == bool(settings.LLM_URL)
    assert (jobs().get().stage, server.asked) == ("Waiting for the words", [])

    Job.objects.filter(pk=hearing.pk).update(state=State.DONE)
    jobs().update(not_before=None)
    work()
    assert texts(recording) == answers(recording)


def test_a_failure_keeps_what_there_is_and_an_edit_resumes(server, recording, logged_in, caplog):
    drafts, answer = texts(recording), server.answer
    server.answer = lambda count: answer(count) if count < 3 else (500, f"No memory for {KEY}")
    work()

    assert texts(recording) == ["Answer 1", "Answer 2", *drafts[2:]]
    assert (jobs().get().state, len(server.asked)) == (State.FAILED, 3)
    shown = logged_in.get("/status/", follow=True).text
    assert "No memory for ***" in shown and KEY not in shown + caplog.text

    server.answer = answer
    Editor(logged_in, recording).mark(0, starred=True)
    work()
    assert texts(recording) == ["Answer 1", "Answer 2", *answers(recording, 2)[2:]]


def test_unusable_answers_leave_the_drafts(server, recording):
    drafts = texts(recording)
    server.answer = lambda count: saying("word " * 300)
    work()
    assert texts(recording) == drafts and "empty or too long" in jobs().get().error

    server.asked.clear()
    server.answer = lambda count: saying("One\nTwo" if count < 3 else "...")
    request_writing(recording)
    work()
    request_writing(recording)
    assert texts(recording) == ["One", "One Two", *drafts[2:]]
    assert (jobs().get().state, len(server.asked)) == (State.DONE, len(drafts))


def test_nothing_is_locked_while_the_model_writes(transactional_db, server):
    recording, shared, states = make_conversation(), connection.connection, []
    request_writing(recording, asked=True)
    assert jobs().get().lane == Lane.WRITING

    def answer(count):
        sqlite = hasattr(shared, "in_transaction")
        states.append(shared.in_transaction if sqlite else shared.info.transaction_status)
        return saying("Boats")

    server.answer = answer
    work()
    assert states and not any(states)


@pytest.mark.crash
def test_it_resumes_after_a_kill(processes, server, settings):
    recording, answer = make_conversation(), server.answer
    variables = {"AEDWEB_LLM_URL": settings.LLM_URL, "AEDWEB_JOB_TIMEOUT": "2"}
    worker = processes.worker(**variables)
    server.answer = lambda count: worker.kill() if count == 2 else answer(count)
    request_writing(recording, asked=True)
    wait_for(lambda: worker.popen.poll() is not None)
    processes.worker(**variables)
    wait_for(jobs().filter(state=State.DONE).exists)
    assert all(text.startswith("Answer") for text in texts(recording))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('<think>\nHm.\n</think>\n\n## **Title:** "The _Boat_ Sank"', "The Boat Sank"),
        ("Sure! Here is a title:\n\n1. 'It's C# at #1: my_boat'", "It's C# at #1: my_boat"),
        ("```text\n[Boats](http://example.org) <b>sink</b>\n```", "Boats sink"),
        ("「船が沈んだ」\u202e\x00\ud800", "船が沈んだ"),
        ("<think>Let me see", ""),
        ("Chapter 1: Boats", "Boats"),
        (None, ""),
    ],
)
def test_answers_are_plain_text(server, answer, expected):
    server.answer = lambda count: saying(answer)
    assert complete("Hello") == expected


def test_a_strict_server_is_asked_plainly_and_a_cut_answer_is_dropped(server, settings):
    settings.LLM_URL, settings.LLM_MODEL = f"{settings.LLM_URL}/v1/", "chosen"
    server.answer = lambda count: (400, "Unknown field") if count == 1 else saying("So", "length")

    assert complete("Hello") == ""
    assert server.asked[1].keys() == {"model", "messages", "temperature", "max_tokens"}
    assert {path for path, _ in server.seen} == {"/v1/chat/completions"}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((307, ""), "answers 307"),
        ((401, f"Bad key {KEY[:8]}"), "answers 401. Check AEDWEB_LLM_KEY.$"),
        ((200, ["What?"]), "not OpenAI-compatible"),
        (saying(["a", "list"]), "not OpenAI-compatible"),
        (saying("x" * 2**20), "does not end"),
        (None, "cannot be reached"),
    ],
)
def test_a_failure_names_its_cause(server, answer, cause):
    server.answer = lambda count: answer
    with pytest.raises(DetectionError, match=cause):
        complete("Hello")
    assert len(server.asked) == 1


def test_a_silent_server_is_given_up(server, settings, monkeypatch):
    monkeypatch.setattr(writing, "ANSWER_SECONDS", 0.05)
    with HTTPServer(("127.0.0.1", 0), Handler) as silent:
        settings.LLM_URL = f"http://127.0.0.1:{silent.server_port}"
        with pytest.raises(DetectionError, match="gave no answer"):
            complete("Hello")
