from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.detector import LabelRule, Rules
from detection.core.events import Span, spans_of, subtract_spans
from detection.engines import builtin_weights
from detection.interpret.events import active_spans, detect
from tests.support.evidence import RULES, event, evidence_of


def test_an_event_must_reach_the_threshold_and_then_holds_on():
    curve = np.array([0.4, 0.4, 0, 0.4, 0.9, 0.4, 0.1])
    assert active_spans(curve, 1, LabelRule(0.8, hold=0.4)) == [Span(3, 6)]


def test_pauses_are_bridged_before_short_events_are_dropped():
    curve = np.array([1, 0, 1, 0, 0, 0, 1])
    assert active_spans(curve, 0.1, LabelRule(max_gap=0.1, min_length=0.3)) == [Span(0, 0.3)]


@given(st.lists(st.floats(0, 1), min_size=1), st.floats(0.05, 0.9))
def test_a_higher_threshold_never_adds_time(curve, threshold):
    rule = LabelRule(threshold, hold=0.6, max_gap=0.2, min_length=0.3)
    low, high = (
        active_spans(np.array(curve), 0.1, replace(rule, threshold=threshold + more))
        for more in (0, 0.1)
    )
    assert not subtract_spans(high, low)


def test_music_under_speech_is_both_and_the_rest_is_silence():
    found = detect(evidence_of([event(2, 8, "speech"), event(5, 12, "music")], 15), RULES)
    assert [(x.label, x.span) for x in found] == [
        ("silence", Span(0, 2)),
        ("speech", Span(2, 8)),
        ("music", Span(5, 12)),
        ("silence", Span(12, 15)),
    ]


def test_of_exclusive_labels_only_the_best_holds():
    evidence = evidence_of([event(0, 10, "music", 0.7), event(4, 6, "water", 0.9)])
    found = detect(evidence, replace(RULES, exclusive=("music", "water")))
    assert spans_of(found, "music") == [Span(0, 4), Span(6, 10)]
    assert spans_of(found, "water") == [Span(4, 6)]


@pytest.mark.parametrize(
    ("start", "decibels", "faintest", "is_speech"),
    [(12, -50, 24, False), (12, -40, 24, True), (40, -50, 24, True), (12, -50, 0, True)],
)
def test_a_murmur_beside_much_louder_talk_is_no_speech(start, decibels, faintest, is_speech):
    events = [event(0, 10, "speech"), event(start, start + 5, "speech")]
    evidence = evidence_of(events, levels=[(start, start + 5, decibels)])
    found = detect(evidence, Rules({"speech": LabelRule(faintest=faintest)}))
    assert spans_of(found, "speech") == [Span(0, 10), Span(start, start + 5)][: 1 + is_speech]


@pytest.mark.parametrize(
    ("seconds", "pauses", "is_speech"), [(3, -75, True), (90, -75, True), (3, -62, False)]
)
def test_a_quiet_guest_is_speech_unlike_a_murmur_in_the_noise(seconds, pauses, is_speech):
    guest = event(12, 12 + seconds, "speech")
    syllables = [(time, time + 0.3, -55) for time in np.arange(12, 12 + seconds, 0.5)]
    levels = [(10, 120, pauses), *syllables]
    evidence = evidence_of([event(0, 10, "speech"), guest], levels=levels)
    found = detect(evidence, Rules({"speech": LabelRule(faintest=24, clear=15)}))
    assert spans_of(found, "speech") == [Span(0, 10), guest.span][: 1 + is_speech]


def test_a_bang_within_quiet_talk_leaves_it_speech():
    evidence = evidence_of([event(0, 20, "speech")], levels=[(0, 20, -45), (9, 9.3, 0)])
    found = detect(evidence, Rules({"speech": LabelRule(faintest=24)}))
    assert spans_of(found, "speech") == [Span(0, 20)]


def test_faint_rumble_in_a_pause_is_no_engine():
    events = [event(0, 50, "speech"), event(50, 60, "engine"), event(70, 80, "engine")]
    found = detect(evidence_of(events, levels=[(50, 60, -55)]), RULES)
    assert spans_of(found, "engine") == [Span(70, 80)]


@pytest.mark.parametrize(
    ("score", "elsewhere", "is_engine"), [(0.6, -60, True), (0.6, -31, False), (0.9, -31, True)]
)
def test_a_rumble_that_never_stops_needs_a_high_score(score, elsewhere, is_engine):
    evidence = evidence_of(
        [event(10, 40, "engine", score)], levels=[(0, 120, elsewhere), (10, 40, -30)]
    )
    assert bool(spans_of(detect(evidence, RULES), "engine")) == is_engine


@pytest.mark.parametrize(
    ("score", "talk_ends", "is_music"), [(0.6, 30, False), (0.7, 30, True), (0.6, 11, True)]
)
def test_a_bed_under_talk_needs_a_margin_over_the_threshold(score, talk_ends, is_music):
    evidence = evidence_of([event(0, talk_ends, "speech"), event(10, 30, "music", score)])
    rules = Rules({"music": LabelRule(least_talk=0.2, margin=0.15)})
    assert bool(spans_of(detect(evidence, rules), "music")) == is_music


@pytest.mark.parametrize(("floor", "is_engine"), [(-36, False), (-30, True)])
def test_an_old_discs_drifting_rumble_under_talk_is_no_engine(floor, is_engine):
    events = [event(0, 120, "speech"), event(60, 110, "engine", 0.82)]
    evidence = evidence_of(events, levels=[(0, 120, -40), (60, 110, floor)])
    rules = Rules({"engine": builtin_weights("neural").rules.labels["engine"]})
    assert bool(spans_of(detect(evidence, rules), "engine")) == is_engine


@pytest.mark.parametrize(("talk", "found"), [(10, [Span(0, 120)]), (100, [])])
def test_rain_that_never_stops_is_room_tone_only_under_talk(talk, found):
    events = [event(0, 120, "water", 0.6), event(0, talk, "speech")]
    evidence = evidence_of(events, levels=[(0, 120, -30)])
    rules = Rules({**RULES.labels, "water": LabelRule(least_talk=0.2)})
    assert spans_of(detect(evidence, rules), "water") == found
