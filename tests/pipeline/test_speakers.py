from dataclasses import replace

import numpy as np
import pytest

from detection.pipeline import interpret
from tests.support.evidence import RULES, event, evidence_of

# Who speaks in each five seconds of a minute without a pause.
CONVERSATION = [2, 2, 0, 0, 2, 1, 1, 1, 0, 2, 2, 2]


def evidence_with(speakers, **fields):
    steps = np.repeat(speakers, 10)
    noise = np.random.default_rng(0).normal(0, 0.1, (len(steps), 16))
    seconds = 5 * len(speakers)
    voices = np.eye(16)[steps] + noise
    return evidence_of([event(0, seconds, "speech")], seconds, voices=voices, **fields)


def turns(evidence, rules=RULES):
    return [(round(x.span.start), x.speaker) for x in interpret(evidence, rules).events]


def test_speech_is_split_at_changes_and_speakers_are_numbered_as_they_appear():
    expected = [(0, "S1"), (10, "S2"), (20, "S1"), (25, "S3"), (40, "S2"), (45, "S1")]
    assert turns(evidence_with(CONVERSATION)) == expected


def test_timbres_tell_speakers_apart_where_the_evidence_has_them():
    session_embeddings = evidence_with([0, 0, 1, 1]).voices
    assert turns(evidence_with([0] * 4, session_embeddings=session_embeddings)) == [
        (0, "S1"),
        (10, "S2"),
    ]


def alike(speakers, likeness):
    """Timbres of two voices whose cosine is `likeness`."""
    own = np.eye(64)[np.repeat(speakers, 10)] * (1 - likeness) ** 0.5
    return (
        own + np.eye(64)[-1] * likeness**0.5 + np.random.default_rng(0).normal(0, 0.12, own.shape)
    )


@pytest.mark.parametrize(("bed", "count"), [("laughter", 2), ("music", 1), ("water", 1)])
def test_a_voice_that_changes_only_as_a_bed_starts_is_one_speaker(bed, count):
    session_embeddings = alike([0] * 6 + [1] * 6, 0.65)
    events = [event(0, 60, "speech"), event(30, 60, bed, 1.0)]
    evidence = evidence_of(
        events, 60, voices=session_embeddings, session_embeddings=session_embeddings
    )
    assert len({speaker for _, speaker in turns(evidence)} - {""}) == count


def test_a_man_and_a_woman_who_sound_alike_stay_two():
    session_embeddings = alike([0] * 6 + [1] * 6, 0.78)
    found = [
        turns(
            evidence_of(
                [event(0, 60, "speech")],
                60,
                voices=session_embeddings,
                session_embeddings=session_embeddings,
                female=x,
            )
        )
        for x in (np.ones(600), np.repeat([0.0, 1.0], 300))
    ]
    assert found == [[(0, "S1")], [(0, "S1"), (30, "S2")]]


def test_a_monologue_has_one_speaker():
    assert turns(evidence_with([0] * 12)) == [(0, "S1")]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_hint_sets_the_number_of_speakers(count):
    found = turns(evidence_with(CONVERSATION), replace(RULES, speaker_count=count))
    assert len({speaker for _, speaker in found}) == count


def test_a_long_recording_is_sampled_without_losing_a_speaker():
    found = turns(evidence_with(CONVERSATION * 90))
    assert {speaker for _, speaker in found} == {"S1", "S2", "S3"}


def test_without_voices_speech_is_split_where_the_gender_changes():
    evidence = evidence_of([event(0, 10, "speech")], 10, female=np.repeat([0.1, 0.9], 50))
    found = [(x.span.start, x.gender, x.speaker) for x in interpret(evidence, RULES).events]
    assert found == [(0, "male", ""), (5, "female", "")]


def test_a_speaker_keeps_one_gender_through_a_doubtful_turn():
    female = np.repeat([0.9, 0.9, 0.1, 0.4], 50)
    found = interpret(evidence_with([0, 0, 1, 0], female=female), RULES).events
    assert [(x.speaker, x.gender) for x in found] == [
        ("S1", "female"),
        ("S2", "male"),
        ("S1", "female"),
    ]
