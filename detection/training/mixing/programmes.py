"""Mixes clips into seeded programmes whose truth is exact. Levels are decibels against the talk."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    MUSIC,
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    Event,
    Span,
)
from detection.training.mixing import effects, noises, sounds
from detection.training.corpus import Corpus
from detection.training.mixing.sounds import Sound, Voice

OTHER = "other"
# How often each kind of programme, bed and short sound is drawn.
KINDS = {"talk": 0.33, "news": 0.4, "meeting": 0.13, "excerpts": 0.07, "sounds": 0.07}
BEDS = {MUSIC: 0.32, "water": 0.2, "wind": 0.19, "engine": 0.21, OTHER: 0.08}
SHORT_SOUNDS = {LAUGHTER: 0.33, APPLAUSE: 0.2, TOKEN: 0.12, SPEECH: 0.1, OTHER: 0.25}


@dataclass(frozen=True, eq=False)
class Programme:
    """`unknown` holds the labels whose truth is incomplete, each over a span."""

    kind: str
    samples: np.ndarray
    events: tuple[Event, ...]
    unknown: tuple[Event, ...] = ()


def mix_programme(
    corpus: Corpus, rng: Generator, seconds: float, *, harsh: bool = True, slow: bool = False
) -> Programme:
    """Without `harsh`, rooms are quiet and dry and the channel is left alone.

    Short sections give a fit more examples; `slow` makes them as long as in a real show.
    """
    kind = _choose(KINDS, rng)
    mix = _Mix(corpus, rng, seconds, extra=8 if slow else 0)
    if kind == "excerpts":
        mix.add_excerpts()
    elif kind == "sounds":
        mix.add_sounds_alone()
    else:
        mix.add_conversation(kind)
    if harsh and rng.random() < {"meeting": 0.9, "excerpts": 0.6}.get(kind, 0.15):
        mix.add_room()
    if harsh and rng.random() < (0.9 if kind == "meeting" else 0.45):
        mix.add_room_tone(-rng.uniform(11, 36))
    elif rng.random() < 0.7:
        mix.add_room_tone(-rng.uniform(32, 60))
    samples = effects.random_channel(mix.samples, rng) if harsh else mix.samples * 0.05
    return Programme(kind, samples, tuple(sorted(mix.events)), tuple(mix.unknown))


def _choose(shares: dict[str, float], rng: Generator) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


class _Mix:
    def __init__(self, corpus: Corpus, rng: Generator, seconds: float, extra: float) -> None:
        self.corpus, self.rng, self.seconds, self.extra = corpus, rng, seconds, extra
        self.samples = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
        self.events: list[Event] = []
        self.unknown: list[Event] = []
        self.quietest_bed = 0.0

    def place(self, sound: Sound, start: float, level: float, label: str, **who: str) -> float:
        """Add a sound and return the time at which it ends."""
        start = max(0.0, start)
        room = self.samples[round(start * SAMPLE_RATE) :][: len(sound.samples)]
        room += sound.samples[: len(room)] * effects.amplitude(level)
        for span in sound.audible if label != OTHER else []:
            self.note(replace(Event(span, label), **who), start)  # type: ignore[arg-type]
        return start + sound.duration

    def note(self, event: Event, offset: float) -> None:
        span = Span(event.span.start + offset, min(event.span.end + offset, self.seconds))
        if span.duration > 0:
            self.events.append(replace(event, span=span))

    def add_conversation(self, kind: str) -> None:
        rng = self.rng
        colour, spread = (1.0, 12.0) if kind == "meeting" else (rng.uniform(0, 3), 6.0)
        # Voices from one dataset share a microphone, as those in one studio do.
        dataset = self.corpus.draw(SPEECH, rng).dataset if rng.random() < 0.5 else ""
        drawn = [
            Voice.draw(self.corpus, rng, colour=colour, spread=spread, dataset=dataset)
            for _ in range(rng.integers(2, 5))
        ]
        voices = list({voice.clips[0].group: voice for voice in drawn}.values())
        time = rng.uniform(-2, 2)
        while time < self.seconds:
            if kind != "meeting" and rng.random() < 0.18:
                time = self.add_bed(
                    MUSIC, time, rng.uniform(2, 8) + self.extra / 4, rng.uniform(-9, 3)
                )
                time += rng.uniform(-0.5, 1)
            start, until = time, time + rng.uniform(2, 13) + self.extra
            while time < min(until, self.seconds):
                time = self.add_turn(voices[rng.integers(len(voices))], time, kind)
            if rng.random() < {"talk": 0.15, "news": 0.8, "meeting": 0}[kind]:
                label = MUSIC if kind == "talk" else _choose(BEDS, rng)
                start -= rng.choice([0, rng.uniform(0, 1)])
                time += rng.choice([0, rng.uniform(0, 2)])
                self.add_bed(
                    label, start, time - start, -rng.uniform(4, 23 if label == MUSIC else 18)
                )
            time += rng.uniform(0, 2.5)

    def add_turn(self, voice: Voice, time: float, kind: str) -> float:
        rng = self.rng
        seconds = rng.uniform(0.4, 1.5) if rng.random() < 0.2 else rng.uniform(1.5, 7)
        who = {"speaker": voice.clips[0].group, "gender": voice.clips[0].gender}
        level = voice.level + rng.normal(1, 1.5)
        time = self.place(voice.utterance(rng, seconds), time, level, SPEECH, **who)
        if rng.random() < {"talk": 0.75, "news": 0.08, "meeting": 0.45}[kind]:
            time = self.add_short_sound(time, quiet=kind == "meeting")
        if kind == "meeting":
            return time + (rng.uniform(1, 9) if rng.random() < 0.25 else rng.uniform(-0.7, 1))
        return time + (rng.uniform(1, 3) if rng.random() < 0.12 else rng.uniform(0, 1))

    def add_short_sound(self, time: float, *, quiet: bool) -> float:
        rng = self.rng
        label = _choose(SHORT_SOUNDS, rng)
        if quiet and label == APPLAUSE:
            label = OTHER
        sound = sounds.short_sound(self.corpus, label, rng)
        level = rng.uniform(-18, 0) if quiet else rng.uniform(-11, 4)
        if label not in (TOKEN, SPEECH) and rng.random() < 0.2:
            # The talk goes on over it.
            self.place(sound, time - rng.uniform(0, 1.5), max(level, -10), label)
            return time
        delay = rng.uniform(0 if label in (TOKEN, SPEECH) else -0.5, 0.6)
        return self.place(sound, time + delay, level, label)

    def add_bed(self, label: str, start: float, seconds: float, level: float) -> float:
        if label != OTHER:
            self.quietest_bed = min(self.quietest_bed, level)
        sound = sounds.bed(self.corpus, label, self.rng, max(seconds, 1.0))
        return self.place(sound, start, level, label)

    def add_sounds_alone(self) -> None:
        rng, time = self.rng, 0.0
        while time < self.seconds:
            if rng.random() < 0.6:
                time = self.add_bed(
                    _choose(BEDS, rng), time, rng.uniform(3, 16) + self.extra, rng.uniform(-6, 3)
                )
            else:
                time = self.add_short_sound(time + 0.5, quiet=False)
            time += rng.choice([0, rng.uniform(0, 3), rng.uniform(3, 14)])

    def add_excerpts(self) -> None:
        """Real meeting talk with its real, quiet laughs; sometimes over music."""
        rng, time = self.rng, 0.0
        excerpts = self.corpus.excerpts
        weights = np.array([1 + 2 * any(e.label == LAUGHTER for e in x.events) for x in excerpts])
        while time < self.seconds:
            excerpt = excerpts[rng.choice(len(excerpts), p=weights / weights.sum())]
            speed = rng.uniform(0.88, 1.12)
            samples = effects.change_speed(excerpt.samples, speed)
            for event in excerpt.events:
                span = Span(event.span.start / speed, event.span.end / speed)
                self.note(replace(event, span=span), time)
            end = self.place(Sound(effects.unit(samples), []), time, 0, SPEECH)
            if LAUGHTER not in excerpt.covers:
                self.unknown.append(Event(Span(time, end), LAUGHTER))
            time = end
        if rng.random() < 0.2:
            self.add_bed(MUSIC, rng.uniform(0, self.seconds / 2), 15, -rng.uniform(6, 20))

    def add_room(self) -> None:
        decay, wet = self.rng.uniform(0.2, 0.9), self.rng.uniform(-12, 6)
        self.samples = effects.reverberate(self.samples, self.rng, decay=decay, wet=wet)

    def add_room_tone(self, level: float) -> None:
        speech = self.corpus.draw(SPEECH, self.rng).samples
        tone = noises.room_tone(len(self.samples), speech, self.rng)
        # A bed that the room drowns would teach that room tone is an event.
        self.samples += tone * effects.amplitude(min(level, self.quietest_bed - 10))
