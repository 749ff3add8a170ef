"""Mixes clips into seeded programmes whose truth is exact. Levels are decibels against the talk."""

from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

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
from detection.engines.neural.head import COUGH, SINGING
from recipes.corpus import ORATORY, OTHER, Corpus
from recipes.mixing import effects, noises, sounds, tunes
from recipes.mixing.sounds import FAR_SPEEDS, Sound, Voice

# How often each kind of programme, bed and short sound is drawn.
KINDS = {
    "talk": 0.22,
    "news": 0.17,
    "call": 0.02,
    "meeting": 0.1,
    "excerpts": 0.04,
    "address": 0.08,
    "concert": 0.14,
    "outdoors": 0.1,
    "sounds": 0.02,
    "clips": 0.1,
    "chimes": 0.01,
}
BEDS = {MUSIC: 0.3, "water": 0.23, "wind": 0.12, "engine": 0.23, OTHER: 0.12}
OUTDOORS = {"water": 0.37, "engine": 0.35, "wind": 0.13, OTHER: 0.15}
SHORT_SOUNDS = {LAUGHTER: 0.31, APPLAUSE: 0.17, TOKEN: 0.11, SPEECH: 0.13, COUGH: 0.16, OTHER: 0.12}
# Parts of the truth that are no label of the detector's, but help it to learn those.
INSTRUMENTS = "instruments"
HINTS = (SINGING, INSTRUMENTS, COUGH)
# The share of each kind that is heard in a room, and through a worn disc, tape or radio link.
IN_A_ROOM = {"meeting": 0.9, "excerpts": 0.5, "address": 0.7, "concert": 0.5, "voices": 0.4}
WORN = {"address": 0.6, "talk": 0.1, "concert": 0.15, "excerpts": 0.1, "voices": 0.1}
ON_OLD_TAPE = {"address": 0.3, "concert": 0.4, "talk": 0.1, "clips": 0.1, "outdoors": 0.1}
# The length of a file that holds one sound and then ends.
CLIP_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Programme:
    """`unknown` holds the labels whose truth is incomplete, each over a span."""

    kind: str
    samples: np.ndarray
    events: tuple[Event, ...]
    unknown: tuple[Event, ...] = ()
    hints: tuple[Event, ...] = ()


def mix_programme(
    corpus: Corpus,
    rng: Generator,
    seconds: float,
    *,
    harsh: bool = True,
    slow: bool = False,
    kind: str = "",
) -> Programme:
    """Without `harsh`, rooms are quiet and dry and the channel is left alone.

    Short sections give a fit more examples; `slow` makes them as long as in a real show.
    """
    kind = kind or _choose(KINDS, rng)
    mix = _Mix(corpus, rng, seconds, extra=8 if slow else 0)
    mix.add(kind)
    if harsh and rng.random() < IN_A_ROOM.get(kind, 0.15):
        mix.add_room(hall=kind in ("address", "concert"))
    if harsh and kind == "address" and rng.random() < 0.25:
        mix.add_noise(sounds.murmur(corpus, len(mix.samples), rng), -rng.uniform(14, 30))
    if harsh and rng.random() < WORN.get(kind, 0):
        mix.add_noise(noises.carrier_noise(len(mix.samples), rng), -rng.uniform(5, 28))
    elif harsh and rng.random() < {"meeting": 0.9, "clips": 0}.get(kind, 0.45):
        mix.add_room_tone(-rng.uniform(11, 36))
    elif kind != "clips" and rng.random() < 0.7:
        mix.add_room_tone(-rng.uniform(32, 60))
    if harsh and rng.random() < ON_OLD_TAPE.get(kind, 0):
        mix.samples = effects.old_tape(mix.samples, rng)
    samples = effects.random_channel(mix.samples, rng) if harsh else mix.samples * 0.05
    events = tuple(sorted(event for event in mix.events if event.label not in HINTS))
    hints = tuple(event for event in mix.events if event.label in HINTS)
    return Programme(kind, samples, events, tuple(mix.unknown), hints)


def _choose(shares: dict[str, float], rng: Generator) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


class _Mix:
    def __init__(self, corpus: Corpus, rng: Generator, seconds: float, extra: float) -> None:
        self.corpus, self.rng, self.seconds, self.extra = corpus, rng, seconds, extra
        self.samples = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
        self.events: list[Event] = []
        self.unknown: list[Event] = []
        self.quietest_bed = np.inf

    def add(self, kind: str) -> None:
        others = {
            "excerpts": self.add_excerpts,
            "sounds": self.add_sounds_alone,
            "clips": self.add_clips,
            "voices": self.add_voices,
            "outdoors": self.add_outdoors,
            "chimes": self.add_chimes,
        }
        others.get(kind, lambda: self.add_conversation(kind))()

    def place(self, sound: Sound, start: float, level: float, label: str, **who: str) -> float:
        """Add a sound and return the time at which it ends."""
        start = max(0.0, start)
        room = self.samples[round(start * SAMPLE_RATE) :][: len(sound.samples)]
        room += sound.samples[: len(room)] * effects.amplitude(level)
        for span in sound.audible if label != OTHER else []:
            self.note(replace(Event(span, label), **who), start)  # type: ignore[arg-type]
            if label == MUSIC:
                self.note(Event(span, INSTRUMENTS), start)
        return start + sound.duration

    def note(self, event: Event, offset: float) -> None:
        span = Span(event.span.start + offset, min(event.span.end + offset, self.seconds))
        if span.duration > 0:
            self.events.append(replace(event, span=span))

    def cast(self, kind: str, **options: Any) -> list[Voice]:
        rng = self.rng
        count = rng.integers(2, 5)
        if kind == "address" and self.corpus.weight_of(ORATORY) and rng.random() < 0.6:
            return [Voice.orator(self.corpus, rng) for _ in range(count)]
        colour, spread = (1.0, 14.0) if kind == "meeting" else (rng.uniform(0, 3), 6.0)
        # Voices from one dataset share a microphone, as those in one studio do.
        dataset = self.corpus.draw_person(rng)[0].dataset if rng.random() < 0.6 else ""
        drawn = [
            Voice.draw(self.corpus, rng, colour=colour, spread=spread, dataset=dataset, **options)
            for _ in range(count)
        ]
        return list({voice.clips[0].person: voice for voice in drawn}.values())

    def add_voices(self) -> None:
        """Nothing but turns of talk, from which to learn voices."""
        rng, time = self.rng, 0.0
        for voice in cycle(self.cast("voices", speeds=FAR_SPEEDS)):
            if time >= self.seconds:
                break
            time = self.say(voice, time, rng.uniform(2, 4.5)) + rng.uniform(0, 0.2)
        if rng.random() < 0.2:
            self.add_bed(_choose(BEDS, rng), 0, self.seconds, -rng.uniform(8, 22))

    def add_outdoors(self) -> None:
        """Long, plain backgrounds, alone or under a reporter."""
        rng, time, voices = self.rng, 0.0, self.cast("outdoors")
        while time < self.seconds:
            seconds, label = rng.uniform(7, 20), _choose(OUTDOORS, rng)
            level = -rng.uniform(5, 18) if (reported := rng.random() < 0.6) else 0
            self.quietest_bed = min(self.quietest_bed, level)
            end = time + seconds
            if not reported or rng.random() < 0.85:
                self.place(sounds.plain_bed(self.corpus, label, rng, seconds), time, level, label)
            while reported and time < min(end - 1, self.seconds):
                time = self.add_turn(voices, time, "news")
            time = max(time, end) + rng.choice([0, rng.uniform(0, 1.5)])

    def add_chimes(self) -> None:
        """Sparse tunes and signal tones, with talk between or over them."""
        rng, time, voices = self.rng, 0.0, self.cast("chimes")
        while time < self.seconds:
            seconds = rng.uniform(3, 25)
            make, label = (
                (tunes.chimes, MUSIC) if rng.random() < 0.7 else (noises.signal_tones, OTHER)
            )
            sound = Sound(make(round(seconds * SAMPLE_RATE), rng), [Span(0, seconds)])
            end = self.place(sound, time, rng.uniform(-12, 0), label)
            time = max(end, self.add_turn(voices, rng.choice([time, end, end]), "news"))

    def add_conversation(self, kind: str) -> None:
        rng = self.rng
        voices = self.cast(kind)
        if kind == "call":
            # A guest on a poor line.
            self.quietest_bed = -rng.uniform(15, 34)
            voices[0] = replace(voices[0], level=self.quietest_bed)
        # On location, a background lasts from the first word to the last.
        on_location = kind == "news" and rng.random() < 0.15
        if on_location:
            self.add_bed(_choose(BEDS, rng), 0, self.seconds, -rng.uniform(3, 15))
        time = rng.uniform(-2, 2)
        while time < self.seconds:
            if rng.random() < {"concert": 0.9, "talk": 0.04, "news": 0.03}.get(kind, 0):
                start, time = time, self.add_song(time, rng.uniform(5, 22) + self.extra)
                time = self.add_audience(start, time, share=0.5) + rng.uniform(0, 1)
            elif kind in ("talk", "news") and rng.random() < 0.16:
                seconds = rng.uniform(2, 8) + self.extra / 4
                start, time = time, self.add_bed(MUSIC, time, seconds, rng.uniform(-9, 3))
                time = self.add_audience(start, time, share=0.2) + rng.uniform(-0.5, 1)
            start, until = time, time + rng.uniform(2, 13) + self.extra
            while time < min(until, self.seconds):
                time = self.add_turn(voices, time, kind)
            chance = {"talk": 0.15, "news": 0.8, "concert": 0.35}.get(kind, 0)
            if not on_location and rng.random() < chance:
                label = _choose(BEDS, rng) if kind == "news" else MUSIC
                start -= rng.choice([0, rng.uniform(0, 1)])
                time += rng.choice([0, rng.uniform(0, 2)])
                level = -rng.uniform(4, 23 if label == MUSIC else 19)
                self.add_bed(label, start, time - start, level)
            time += rng.uniform(0, 2.5)

    def say(self, voice: Voice, time: float, seconds: float) -> float:
        who = {"speaker": voice.name, "gender": voice.clips[0].gender}
        level = voice.level + self.rng.normal(1, 1.5)
        return self.place(voice.utterance(self.rng, seconds), time, level, SPEECH, **who)

    def add_turn(self, voices: list[Voice], start: float, kind: str) -> float:
        rng = self.rng
        voice, *listeners = (voices[index] for index in rng.permutation(len(voices)))
        seconds = rng.uniform(0.4, 1.5) if rng.random() < 0.2 else rng.uniform(1.5, 7)
        time = self.say(voice, start, seconds)
        if listeners and rng.random() < {"meeting": 0.35, "talk": 0.05}.get(kind, 0):
            self.say(listeners[0], rng.uniform(min(start, time), time), rng.uniform(0.4, 2.5))
        if rng.random() < {"talk": 0.75, "news": 0.08, "meeting": 0.5}.get(kind, 0.25):
            time = self.add_short_sound(time, quiet=kind == "meeting")
        if kind == "meeting":
            return time + (rng.uniform(1, 9) if rng.random() < 0.25 else rng.uniform(-0.7, 1))
        long_pause = rng.random() < (0.5 if kind == "address" else 0.12)
        return time + (rng.uniform(1, 3) if long_pause else rng.uniform(0, 1))

    def add_song(self, start: float, seconds: float) -> float:
        if not self.corpus.weight_of(SINGING):
            return start
        rng, start, level = self.rng, max(0.0, start), self.rng.uniform(-5, 3)
        self.place(sounds.singing(self.corpus, rng, seconds), start, level, SINGING)
        if rng.random() < 0.65:
            backing = sounds.bed(self.corpus, MUSIC, rng, seconds)
            return self.place(backing, start, level + rng.uniform(-15, 3), MUSIC)
        self.note(Event(Span(0, seconds), MUSIC), start)
        return start + seconds

    def add_audience(self, start: float, end: float, *, share: float) -> float:
        """Laughs over a piece of music, and applause at its end. Returns when both are over."""
        rng = self.rng
        for _ in range(rng.integers(1, 3) * (rng.random() < share)):
            laugh = sounds.short_sound(self.corpus, LAUGHTER, rng)
            self.place(laugh, rng.uniform(start, max(start, end)), rng.uniform(-9, 2), LAUGHTER)
        if rng.random() >= share:
            return end
        ovation, onset = sounds.ovation(self.corpus, rng), end + rng.uniform(-2.5, 0.6)
        return self.place(ovation, onset, rng.uniform(-8, 4), APPLAUSE) - rng.uniform(0, 2)

    def add_short_sound(self, time: float, *, quiet: bool) -> float:
        rng = self.rng
        label = _choose(SHORT_SOUNDS, rng)
        if quiet and label == APPLAUSE:
            label = OTHER
        sound = sounds.short_sound(self.corpus, label, rng)
        level = rng.uniform(-18, 0) if quiet else rng.uniform(-11, 4)
        if label not in (TOKEN, SPEECH) and rng.random() < (0.35 if quiet else 0.2):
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

    def add_clips(self) -> None:
        """One sound after another, each like a short file of its own."""
        rng = self.rng
        for start in range(0, round(self.seconds), CLIP_SECONDS):
            seconds = min(rng.uniform(3, 14), CLIP_SECONDS)
            if (chance := rng.random()) < 0.45:
                self.add_bed(_choose(BEDS | {OTHER: 0.24, MUSIC: 0.18}, rng), start, seconds, 0)
            elif chance < 0.55:
                self.add_song(start, seconds)
            elif chance < 0.7:
                self.add_bout(str(rng.choice([COUGH, COUGH, OTHER, LAUGHTER])), start, seconds)
            else:
                self.add_short_sound(start + 0.1, quiet=False)

    def add_bout(self, label: str, start: float, seconds: float) -> None:
        """Short sounds of one kind, one after another."""
        time = start
        while time < start + seconds - 2:
            sound = sounds.short_sound(self.corpus, label, self.rng)
            time = self.place(sound, time, self.rng.uniform(-6, 0), label) + self.rng.random()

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
        for _ in range(rng.integers(3)):
            self.add_short_sound(rng.uniform(0, self.seconds), quiet=True)
        if rng.random() < 0.2:
            self.add_bed(MUSIC, rng.uniform(0, self.seconds / 2), 15, -rng.uniform(6, 20))

    def add_room(self, *, hall: bool) -> None:
        decay = self.rng.uniform(0.5, 2.2) if hall else self.rng.uniform(0.2, 0.9)
        wet = self.rng.uniform(-14, 0) if hall else self.rng.uniform(-12, 6)
        self.samples = effects.reverberate(self.samples, self.rng, decay=decay, wet=wet)
        if hall and self.rng.random() < 0.4:
            self.samples = effects.echo(self.samples, self.rng)

    def add_room_tone(self, level: float) -> None:
        speech = self.corpus.draw_person(self.rng)[0].samples
        # Repeating it is far quicker, and no window holds it twice.
        tone = noises.room_tone(CLIP_SECONDS * SAMPLE_RATE, speech, self.rng)
        self.add_noise(np.resize(tone, len(self.samples)), level)

    def add_noise(self, noise: np.ndarray, level: float) -> None:
        # A bed that the noise drowns would teach that room tone is an event.
        self.samples += noise * effects.amplitude(min(level, self.quietest_bed - 10))
