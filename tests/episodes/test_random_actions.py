"""Random sequences of all that the episode page and the API can do to a recording.

A new action belongs in `Session`: the last test fails until it is there.
"""

import json
import os
import re
from itertools import combinations
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from aedweb.analyses import actions
from aedweb.analyses.models.people import GENDERS
from aedweb.api.definition import api
from aedweb.api.models import issue_token
from aedweb.episodes.changes import CHANGES
from aedweb.jobs.models import ACTIVE, Job
from aedweb.jobs.queue import cancel
from aedweb.urls import PAGES
from detection.core.events import REACTIONS, TOKEN, Span, subtract_spans, total_seconds
from detection.exports.formats import EXPORTS
from tests.support.episodes import HOSTILE, Editor, make_comedy
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)

ROUNDS = int(os.environ.get("AEDWEB_TEST_ROUNDS", 2))
TEXTS = ("", "Ann", "Ben", "Speaker 1", HOSTILE)
CLIP = ("parts", "tightened", "title", "starred", "dismissed")
# What is stored of each kind of decision, and the actions that may change it.
DECISIONS = {
    "-event|reassign|^undo$": lambda x: x.corrections.values_list("pk", "removed", "added"),
    "sentence|gap|replace-word|undo-words": lambda x: x.word_edits.values_list("pk"),
    "threshold|work": lambda x: x.thresholds.values_list("label", "value"),
    "chapter": lambda x: x.chapters.filter(pinned=True).values_list("start"),
    "(name|move|remove|reset)-chapter": lambda x: x.chapters.filter(titled=True).values("title"),
    "speaker|/transcript": lambda x: x.speakers.filter(pinned=True).values_list(
        "pk", "person", "merged_into"
    ),
    "speaker": lambda x: x.speakers.exclude(corrected_gender="").values("pk", "corrected_gender"),
    "speakers": lambda x: [x.speaker_count],
    "passage": lambda x: [x.passage_seconds],
}


def spans(clip):
    return [Span(**part) for part in clip["parts"]]


def is_within(these, those):
    return all(rest.duration < 0.002 for rest in subtract_spans(these, those))


class Session(Editor):
    """`clips` is the model: what was decided about each card, and the edges that it was given."""

    def __init__(self, client, user, recording, seed, slow_jobs):
        super().__init__(client, recording)
        self.random, self.slow_jobs = Random(seed), slow_jobs
        self.headers = {"Authorization": f"Bearer {issue_token(user)}"}
        self.clips, self.suggested = {}, {}

    @property
    def cards(self):
        return [*self.result["hotSpots"], *self.result["passages"]]

    def pick(self, items, otherwise=None):
        return self.random.choice(list(items) or [otherwise])

    def time(self):
        return round(self.random.uniform(0, self.result["duration"]), 1)

    def span(self, near=None, longest=25):
        if near and near["key"]:
            shift = (self.pick([0, self.random.uniform(-15, 15)]) for _ in range(2))
            start, end = (max(0, round(near[x] + next(shift), 3)) for x in ("start", "end"))
            return {"start": start, "end": end}
        start = self.time()
        return {"start": start, "end": round(start + self.random.uniform(0.6, longest), 1)}

    def words_of(self, card):
        start, end = card.get("edges", (0, 9))
        since = self.random.uniform(start, end)
        return {"start": since, "end": since + self.random.uniform(0.5, 6)}

    def fields(self):
        """For each edit of the page, and all of them for the state that it now shows."""
        pick, shown, text = self.pick, self.result, self.pick(TEXTS)
        card = pick(self.cards, {"key": 0})
        key, chapter = {"key": card["key"]}, {"key": pick(shown["chapters"])["key"]}
        reactions = [event for event in shown["events"] if event[2] in REACTIONS]
        start, _, label, *_ = pick(pick([reactions, shown["events"]]), [0, 0, "music"])
        speaker, other = (pick(shown["speakers"], {"id": 0})["id"] for _ in range(2))
        old = {"old_start": start, "old_label": label}
        new = {**self.span(longest=4), "label": pick([*REACTIONS, "speech"]), "speaker": other}
        since, until, said, _, sentence = pick(shown["sentences"], [0, 1, "none", "", 0])
        mark = pick([{"title": text}, *({x: y} for x in CLIP[3:] for y in (True, True, False))])
        mark = pick([mark, mark, {"tightened": not card.get("tightened")}])
        selection = {"first": sentence, "last": sentence, "first_offset": 0, "last_offset": 30}
        threshold = {"label": pick([*REACTIONS, "speech"]), "threshold": pick([0.2, 0.6, 0.92])}
        return {
            "add-hot-spot": self.span() | {"title": text},
            "mark-hot-spot": key | mark,
            "trim-hot-spot": key | self.span(card),
            "reset-edges": key,
            "strike-words": key | self.words_of(card) | {"struck": pick([True, True, False])},
            "set-passage-length": {"seconds": pick([20, 45])},
            "clip-words": selection,
            "correct-sentence": {"sentence": sentence, "text": text},
            "fill-gap": {"start": pick(shown["gaps"], [0])[0], "text": text},
            "reassign-talk": {"start": since, "end": until, "label": "speech", "speaker": other},
            "replace-word": {"old": pick(re.findall(r"\w+", said), "none"), "new": text},
            "add-chapter": {"start": self.time()},
            "name-chapter": chapter | {"title": text},
            "move-chapter": chapter | {"start": self.time()},
            "remove-chapter": chapter,
            "add-event": new,
            "alter-event": old | new,
            "delete-event": old,
            "set-threshold": threshold,
            "name-speaker": {"speaker": speaker, "name": text},
            "correct-speaker-gender": {"speaker": speaker, "gender": pick(["", *GENDERS])},
            "merge-speakers": {"speaker": speaker, "into": other},
            "separate-speakers": {"speaker": speaker},
            "hint-speakers": {"count": pick(["", 1, 2, 4])},
        } | {name: {} for name in CHANGES if re.match("undo|reset-(ch|th)", name)}

    def requests(self):
        """Everything else, by the name of its page or the method and path of its operation."""
        pick, recording, span = self.pick, self.recording, self.span()
        key = pick(self.cards, {"key": 0})["key"]
        speaker = pick(self.result["speakers"], {"id": 0})["id"]
        analysis = pick(self.result["otherResults"], [self.result["analysis"]])[0]
        truth = self.api("GET /ground-truth").json().get("version", 0)
        labels = SimpleUploadedFile("truth.txt", b"1\t5\tspeech\n")
        cue = f"WEBVTT\n\n00:01.000 --> 00:50.000\n<v {pick(TEXTS[:4])}>We rowed. It sank."
        words = SimpleUploadedFile("words.vtt", cue.encode())
        parts = [span, {x: span["end"] + y for x, y in (("start", 1), ("end", 3))}]
        sent = pick([{"parts": parts}, {"title": pick(TEXTS)}, {"tightened": pick([True, False])}])
        own = pick(x for x, clip in self.clips.items() if not clip["dismissed"]) or key
        again = pick([{}, {"again": "true"}])

        def page(name, *arguments, **fields):
            return lambda: self.post(reverse(name, args=[recording.pk, *arguments]), **fields)

        def get(name, *arguments, **query):
            return lambda: self.client.get(self.url(name, *arguments), query)

        return {
            "episode": get("episode"),
            "state": get("state"),
            "curves": get("curves", "scores", **span, points=100),
            "export": get(
                "export",
                pick(EXPORTS),
                **pick([{}, {"starred": ""}, {"passages": "", "fillers": ""}]),
            ),
            "pbcore": get("pbcore"),
            "hand_off": get("hand_off", pick(["xml", "otio", "fcpxml"])),
            "clip": get("clip", "wav", **span, spot=pick(["", key])),
            "words": get("words", **span),
            "POST /clips": lambda: self.api("POST /clips", json.dumps({"parts": parts})),
            "PATCH clip": lambda: self.on_clip("PATCH", key, sent),
            "DELETE clip": lambda: self.on_clip("DELETE", own, {}),
            "reel": get("reel", "wav"),
            "starred_zip": get("starred_zip", "wav"),
            "transcribe": page("episodes:transcribe", **again),
            "transcribe again": page("episodes:transcribe", again=""),
            "repair": page("episodes:repair"),
            "show_result": page("episodes:show_result", analysis=analysis),
            "save_truth": page("episodes:save_truth", **span, labels="speech", version=truth),
            "rename": page("library:rename", title=pick(TEXTS), rights=pick(TEXTS)),
            "video": page("clips:spot", key, shape="square"),
            "videos": page("clips:render", which=pick(["starred", "top"])),
            "PATCH ": lambda: self.api("PATCH ", json.dumps({"show": pick(TEXTS)})),
            "POST /ground-truth": lambda: self.client.post(
                f"/api/recordings/{recording.pk}/ground-truth",
                {"file": labels},
                headers=self.headers,
            ),
            "POST /transcript": lambda: self.client.post(
                f"/api/recordings/{recording.pk}/transcript", {"file": words}, headers=self.headers
            ),
            "POST /speakers/{speaker_id}": lambda: self.api(
                f"POST /speakers/{speaker}", gender=pick(["detected", *GENDERS])
            ),
            "cancel_words": page("library:cancel_words"),
            "work": self.work,
        } | {
            operation: lambda operation=operation, query=query: self.api(operation, **query)
            for operation, query in {
                "POST /analyse": {"detector": pick(["neural", "svm"])},
                "POST /cancel": {},
                "POST /retry": {},
                "POST /transcribe": again,
                "POST /passages": {"length": pick([20, 33])},
                "POST /videos": pick([{"top": 2}, {"hot_spot": key}, span]),
                "DELETE /ground-truth": {"version": truth},
            }.items()
        }

    def api(self, operation, body="", **query):
        method, path = operation.split(" ")
        url = f"/api/recordings/{self.recording.pk}{path}"
        return self.client.generic(
            method, url, body, "application/json", headers=self.headers, query_params=query
        )

    def on_clip(self, method, key, sent):
        self.sent = {"key": key, **sent}
        return self.client.generic(
            method, f"/api/clips/{key}", json.dumps(sent), "application/json", headers=self.headers
        )

    def work(self):
        for job in Job.objects.filter(state__in=ACTIVE, name__in=self.slow_jobs):
            cancel(job)
        run_jobs()
        assert not Job.objects.exclude(error="").exists()
        return self.client.get(self.url("state"))

    def act(self, name):
        """Returns whether the action was accepted."""
        before, decided = {card["key"]: card for card in self.cards}, self.decisions()
        fields = self.fields().get(name)
        response = self.requests()[name]() if fields is None else self.attempt(name, **fields)
        response.close()
        assert response.status_code < 500
        self.reload()
        if accepted := response.status_code < 400:
            self.follow(name, self.sent if name.endswith(" clip") else fields or {}, before)
        for kind, now in self.decisions().items():
            assert now == decided[kind] or (accepted and re.search(kind, name))
        self.check_cards()
        self.check_genders()
        return accepted

    def decisions(self):
        self.recording.refresh_from_db()
        return {kind: list(rows(self.recording)) for kind, rows in DECISIONS.items()}

    def follow(self, name, fields, before):
        if name in ("add-hot-spot", "clip-words", "POST /clips"):
            for card in (x for x in self.cards if x["added"] and x["key"] not in self.clips):
                assert card["title"] == fields.get("title", "")
                self.clips[card["key"]] = {x: card[x] for x in CLIP}
            for key, clip in self.clips.items():
                # Adding a card's own edges again brings it back.
                (card,) = (x for x in self.cards if x["key"] == key)
                if clip["dismissed"] and not card["dismissed"]:
                    clip.update(dismissed=False, title=card["title"])
        elif name == "DELETE clip":
            del self.clips[fields["key"]]
            self.suggested.pop(fields["key"], None)
        elif re.match("(mark|trim)-hot-spot|reset-edges|strike-words|PATCH clip", name):
            card = before[key := fields["key"]]
            if key not in self.clips:
                self.suggested[key] = {"parts": card["parts"], "tightened": False}
            clip = self.clips.setdefault(key, {x: card[x] for x in CLIP})
            clip |= {x: fields[x] for x in CLIP[2:] if x in fields}
            clip["dismissed"] &= name != "PATCH clip"
            if name == "reset-edges":
                whole = [dict(zip(("start", "end"), card["edges"], strict=True))]
                clip |= self.suggested.get(key, {"parts": whole, "tightened": False})
            elif fields.keys() & {"start", "parts", "tightened"}:
                # Only a clip that is as it was suggested may lose its card.
                own = (x for x in self.cards if x["key"] == key and (x["isClip"] or x["dismissed"]))
                now = next(own, None) or self.suggested[key]
                self.check_cut(fields, card, now)
                clip |= {x: now[x] for x in CLIP[:2]}
        untouched = {"title": "", "starred": False, "dismissed": False}
        for key, edges in self.suggested.items():
            if self.clips.get(key) == edges | untouched:
                del self.clips[key]

    def check_cut(self, fields, card, now):
        old, new = spans(card), spans(now)
        if "parts" in fields:
            assert is_within(new, spans(fields)) and is_within(spans(fields), new)
        elif (shorter := fields.get("struck", fields.get("tightened"))) is not None:
            assert is_within(new, old) if shorter else is_within(old, new)
        else:
            edges = [Span(fields["start"], min(fields["end"], self.result["duration"]))]
            cuts = subtract_spans([Span(card["start"], card["end"])], old)
            assert is_within(new, subtract_spans(edges, cuts))
            assert is_within(
                subtract_spans(edges, subtract_spans([Span(*card["edges"])], old)), new
            )

    def check_genders(self):
        genders = {x["name"]: x["gender"] for x in self.result["speakers"]}
        talk = [x for x in self.result["events"] if x[2] == "speech"]
        assert all(gender == genders[name] for *_, name, gender in talk if name)
        for gender in ("female", "male"):
            seconds = total_seconds(Span(*x[:2]) for x in talk if x[5] == gender)
            assert getattr(self.recording.summary, gender) == pytest.approx(seconds, abs=0.1)

    def check_cards(self):
        cards = {card["key"]: card for card in self.cards}
        decided = [key for key, x in cards.items() if x["isClip"] or x["dismissed"]]
        assert {key: {x: cards[key][x] for x in CLIP} for key in {*self.clips, *decided}} == (
            self.clips
        )
        shown = [card for card in self.cards if not card["dismissed"]]
        for pair in combinations(shown, 2):
            if min(x["end"] for x in pair) - max(x["start"] for x in pair) > 0.002:
                assert self.may_overlap(*pair), pair
        for card in self.cards:
            for reaction in card["reactions"]:
                assert reaction["start"] < reaction["end"]
                assert is_within([Span(reaction["start"], reaction["end"])], spans(card))
            if stated := re.search(r"([\d.]+) s of reaction", card["why"]):
                assert float(stated[1]) <= total_seconds(spans(card)) + 0.1
        for onset in self.onsets_after_talk():
            # A clip that ends shortly before a reaction has taken its talk.
            ends = [x["end"] + 4 * (x["key"] in self.clips) for x in self.cards]
            held = zip(self.cards, ends, strict=True)
            assert any(x["start"] - 0.001 <= onset < end for x, end in held), onset
        listed = self.api("GET /hot-spots").json()["items"]
        assert [x["id"] for x in listed] == [x["key"] for x in shown if x["kind"] == "reaction"]

    def may_overlap(self, spot, other):
        """People may overlap their own clips, and a passage may hold a listener's "wow"."""
        own = [card["key"] in self.clips for card in (spot, other)]
        tokens = {reaction["label"] for reaction in spot["reactions"]} == {TOKEN}
        return all(own) or (not any(own) and tokens and other["kind"] == "passage")

    def onsets_after_talk(self):
        """Of reactions that directly follow a sentence, away from songs and other reactions."""
        events, sentences = self.result["events"], self.result["sentences"]
        reactions = [event for event in events if event[2] in REACTIONS]
        for start, end, *_ in reactions:
            follows = any(x[0] < start and x[1] >= start - 2 for x in reactions)
            sung = any(x[2] == "music" and x[0] < end + 4 and x[1] > start - 8 for x in events)
            said = any(start - 25 < x[0] < start - 4 and x[1] > start - 2 for x in sentences)
            if said and end - start >= 0.5 and not follows and not sung:
                yield start


def perform(session):
    """Each round tries every action, and those on cards and reactions several times."""
    names = [*CHANGES, *session.requests()]
    often = ["mark-hot-spot", "trim-hot-spot", "strike-words", "add-event", "delete-event"] * 3
    accepted = set()
    for _ in range(ROUNDS):
        for name in session.random.sample([*names, *often], len(names) + len(often)):
            print(name)
            accepted |= {name} if session.act(name) else set()
    assert len(accepted) > 0.85 * len(names), set(names) - accepted


@pytest.mark.parametrize("seed", range(2))
def test_on_made_up_comedy(logged_in, user, seed):
    slow = ("analyse", "transcribe", "render_video")
    perform(Session(logged_in, user, make_comedy(), seed, slow))


@pytest.mark.slow
def test_on_a_real_analysis(logged_in, user, corpus):
    recording, _ = actions.submit(corpus / "broadcasts" / "tonight-show-chat.opus")
    run_jobs()
    perform(Session(logged_in, user, recording, ROUNDS, ["render_video"]))


def test_every_action_is_among_them(logged_in, user):
    session = Session(logged_in, user, make_comedy(), 0, ())
    pages = {pattern.name for pattern in PAGES["episodes"]} - {"change"}
    operations = {
        f"{method.upper()} {path.removeprefix('/api/recordings/{id}')}"
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
        if path.startswith("/api/recordings/{id}") and method != "get"
    }
    assert set(session.fields()) == set(CHANGES)
    assert (pages | operations) - set(session.requests()) == {"DELETE "}
