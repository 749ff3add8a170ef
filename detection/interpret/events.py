"""Turns scores into events, label by label."""

from collections.abc import Iterator

import numpy as np

from detection.core import events as core
from detection.core.detector import LabelRule, Rules
from detection.core.events import SPEECH, TOKEN, Event, Span, merge_spans, subtract_spans
from detection.core.evidence import LEVEL_HOP, Evidence, frames_of, moving_average, runs
from detection.core.transcript import NO_WORDS, Transcript
from detection.features import loudness
from detection.interpret.tokens import find_tokens

# Decibels under the programme's level: below these a sound is room tone, and a pause is silence.
QUIETEST_BACKGROUND = 24.0
LOUDEST_SILENCE = 25.0
SHORTEST_SILENCE = 0.5
# Seconds, centred on a frame.
A_WORD, A_PHRASE, NEARBY = 0.7, 4.1, 30.1


def detect(evidence: Evidence, rules: Rules, transcript: Transcript = NO_WORDS) -> list[Event]:
    """Events in time order, without speakers or gender."""
    level = loudness.programme_level(evidence.loudness)
    floor = loudness.noise_floor(evidence.loudness)
    events = [
        event
        for event in passing_events(evidence, rules)
        if event.label != core.SILENCE and _is_plausible(event, evidence, rules, level, floor)
    ]
    if TOKEN in rules.labels:
        tokens = find_tokens(events, evidence, transcript, rules.labels[TOKEN])
        events = [x for x in events if x.label != TOKEN] + tokens
    return sorted(events + _silences(evidence, events, level))


def passing_events(evidence: Evidence, rules: Rules) -> Iterator[Event]:
    """What the thresholds alone let through."""
    scores = evidence.scores
    curves = {
        label: moving_average(scores[label], round(rule.smoothing / scores.hop))
        for label, rule in rules.labels.items()
        if label in scores.labels
    }
    for label in (label for label in curves if rules.labels[label].faintest):
        curves[label] *= _loud_enough(curves[label], evidence, rules.labels[label])
    rivals = [label for label in rules.exclusive if label in curves]
    if rivals:
        passing = np.array([curves[x] * (curves[x] >= rules.labels[x].threshold) for x in rivals])
        for index, label in enumerate(rivals):
            curves[label] = np.where(passing.argmax(axis=0) == index, curves[label], 0)
    for label, curve in curves.items():
        for span in active_spans(curve, scores.hop, rules.labels[label]):
            if span.start < evidence.duration:
                score = float(scores[label][frames_of(span, scores.hop)].mean(dtype=np.float64))
                within = Span(span.start, min(span.end, round(evidence.duration, 3)))
                yield Event(within, label, round(score, 3))


def active_spans(curve: np.ndarray, hop: float, rule: LabelRule) -> list[Span]:
    """Hysteresis, bridging and pruning of an already smoothed curve."""
    held = runs(curve >= rule.threshold * rule.hold)
    peaks = np.concatenate([[0], np.cumsum(curve >= rule.threshold)])
    seconds = np.round(held[peaks[held[:, 1]] > peaks[held[:, 0]]] * hop, 3)
    # Half a frame of slack keeps rounding from deciding a tie.
    spans = merge_spans((Span(*pair) for pair in seconds.tolist()), gap=rule.max_gap + hop / 2)
    return [span for span in spans if span.duration > rule.min_length - hop / 2]


def _loud_enough(curve: np.ndarray, evidence: Evidence, rule: LabelRule) -> np.ndarray:
    """The engine hears each window at one level, so it cannot tell a murmur from talk itself."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    hop = evidence.scores.hop
    frames = ((np.arange(len(curve)) + 0.5) * hop / LEVEL_HOP).astype(int)
    levels = evidence.loudness.take(frames, mode="clip")
    # The level that a second of the sound reaches, which a bang within talk barely lifts.
    sounding = np.where(curve >= rule.threshold, levels, loudness.FLOOR)
    usual = moving_average(sounding, round(1 / hop))
    own = maximum_filter1d(levels, round(A_WORD / hop))
    clear = own >= minimum_filter1d(levels, round(A_PHRASE / hop)) + rule.clear
    return clear | (own >= maximum_filter1d(usual, round(NEARBY / hop)) - rule.faintest)


def _is_plausible(
    event: Event, evidence: Evidence, rules: Rules, level: float, floor: float
) -> bool:
    if event.label not in core.LABELS:
        return True
    own_level = loudness.level_over(evidence.loudness, event.span)
    if own_level < loudness.DIGITAL_SILENCE:
        return False
    rule = rules.labels[event.label]
    doubtful = rule.margin and event.score < rule.threshold + rule.margin
    if doubtful and _is_under_talk(event, evidence, rule):
        return False
    if event.label in core.BACKGROUNDS:
        audible = own_level > level - QUIETEST_BACKGROUND
        return audible and not _is_room_tone(event, evidence, rule, floor)
    return True


def _is_room_tone(event: Event, evidence: Evidence, rule: LabelRule, floor: float) -> bool:
    """Under talk, ventilation and an old disc's rumble sound like an engine, but never stop."""
    own_floor = loudness.noise_floor(evidence.loudness[frames_of(event.span, LEVEL_HOP)])
    sure = event.score >= rule.threshold + rule.steady * (1 - rule.threshold)
    steady = own_floor <= floor + rule.floor_rise
    return steady and not sure and _is_under_talk(event, evidence, rule)


def _is_under_talk(event: Event, evidence: Evidence, rule: LabelRule) -> bool:
    talk = evidence.scores[SPEECH][frames_of(event.span, evidence.scores.hop)] > 0.5
    return bool(talk.mean() >= rule.least_talk)


def _silences(evidence: Evidence, sounds: list[Event], level: float) -> list[Event]:
    quiet = evidence.loudness < max(level - LOUDEST_SILENCE, loudness.DIGITAL_SILENCE)
    spans = active_spans(quiet, LEVEL_HOP, LabelRule(max_gap=0.2))
    taken = [*(event.span for event in sounds), Span(round(evidence.duration, 3), float("inf"))]
    shortest = min(SHORTEST_SILENCE, evidence.duration) - LEVEL_HOP / 2
    return [Event(s, core.SILENCE) for s in subtract_spans(spans, taken) if s.duration > shortest]
