"""A short conversation with words and speakers, and a client that edits it as the page does."""

from io import BytesIO

import av
from django.urls import reverse

from aedweb.detectors.models import Detector
from detection.core.detector import LabelRule, Rules, Weights
from detection.core.events import LABELS, Event, Span, Word
from tests.support.factories import make_analysis

HOSTILE = '<img src=x onerror="alert(1)"><b>%{x}</b>'

# 0    5        12       20  23  26          40   44  48       58
# music-----
#      S1-------S2-------laugh   S1----------applause S3-------
CONVERSATION = (
    Event(Span(0, 8), "music", 0.9),
    Event(Span(5, 12), "speech", 0.95, "S1", "female"),
    Event(Span(12, 20), "speech", 0.95, "S2", "male"),
    Event(Span(20, 23), "laughter", 0.9),
    Event(Span(26, 40), "speech", 0.95, "S1", "female"),
    Event(Span(40, 44), "applause", 0.7),
    Event(Span(48, 58), "speech", 0.95, "S3", "male"),
)


def said(start, end, text):
    parts = text.split()
    step = (end - start) / len(parts)
    return [
        Word(Span(start + index * step, start + (index + 1) * step), f" {part}")
        for index, part in enumerate(parts)
    ]


WORDS = (
    *said(5, 12, "Welcome back to the show."),
    *said(12, 16, "I bought a boat."),
    *said(16, 20, "It sank at the Café."),
    *said(26, 33, "We raised some money."),
    *said(33, 40, "Here is a new one."),
    *said(48, 58, "Good night to you all."),
)


def make_conversation(events=CONVERSATION, words=WORDS, **fields):
    """Analysed by a detector of its own, whose thresholds are all 0.5."""
    rules = Rules(dict.fromkeys(LABELS[:-1], LabelRule()))
    detector = Detector.objects.create_from(Weights("neural", {}, rules), "Plain")
    return make_analysis(events, words=words, detector=detector, **fields).recording


INTERVIEW = (
    ("S1", "What happened on the night of the storm?"),
    ("S2", "Eight sailed from the harbour into the storm."),
    ("S2", "The boat lost her mast before midnight."),
    ("S2", "We rowed the boat until the morning."),
    ("S2", "Nobody in the harbour had slept."),
    ("S2", "My father never sailed again."),
)


def make_interview():
    """Four minutes without a laugh, in sentences that start every five seconds."""
    lines = [(5 * index, *line) for index, line in enumerate(INTERVIEW * 8)]
    events = [Event(Span(at, at + 4.6), "speech", 0.95, voice) for at, voice, _ in lines]
    words = [word for at, _, text in lines for word in said(at, at + 4.6, text)]
    return make_conversation(events, words, duration=240)


def make_comedy():
    """Two minutes of a routine with runs of laughs, and then a minute and a half without."""
    lines = [(8 * index, *line) for index, line in enumerate(INTERVIEW * 5)][:26]
    events = [Event(Span(at, at + 5.6), "speech", 0.95, voice) for at, voice, _ in lines]
    laughs = {0: 0.9, 1: 0.55, 2: 0.7, 5: 0.95, 8: 0.55, 9: 0.8, 10: 0.9, 11: 0.7, 14: 0.95}
    events += [Event(Span(8 * x + 5.6, 8 * x + 7.8), "laughter", y) for x, y in laughs.items()]
    words = [word for at, _, text in lines for word in said(at, at + 5.6, text)]
    return make_conversation(sorted(events), words, duration=210)


def analyse_again(recording, events):
    """As if another detector had found `events`."""
    make_conversation(events, recording=recording)


def audio_seconds(data):
    with av.open(BytesIO(data)) as container:
        return sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0))


class Editor:
    """`result` is the episode as this editor last saw it."""

    def __init__(self, client, recording):
        self.client, self.recording = client, recording
        self.reload()

    def url(self, view, *arguments):
        return reverse(f"episodes:{view}", args=[self.recording.pk, *arguments])

    def reload(self):
        self.result = self.client.get(self.url("state")).json()["result"]
        return self

    def post(self, url, **fields):
        data = {"revision": self.result["revision"], **fields}
        return self.client.post(url, data, headers={"Accept": "application/json"})

    def attempt(self, change, /, **fields):
        """Speakers may be given by the names that this editor sees."""
        ids = {speaker["name"]: speaker["id"] for speaker in self.result["speakers"]}
        for field in {"speaker", "into"} & fields.keys():
            fields[field] = ids.get(fields[field], fields[field])
        return self.post(self.url("change", change), **fields)

    def change(self, change, /, **fields):
        response = self.attempt(change, **fields)
        assert response.status_code == 200, response.json()
        self.result = response.json()["result"]

    def mark(self, index, **fields):
        self.change("mark-hot-spot", key=self.spots[index]["key"], **fields)

    @property
    def spots(self):
        return self.result["hotSpots"]

    @property
    def speakers(self):
        return {speaker["name"]: speaker["seconds"] for speaker in self.result["speakers"]}

    def spans(self, label):
        return [(start, end) for start, end, found, *_ in self.result["events"] if found == label]
