import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

from detection.core.coverage import Coverage
from detection.core.events import LABELS, Event, Span, spans_of, total_seconds
from detection.evaluation.comparison import Comparison, add_up
from detection.evaluation.metrics import evaluate_one, pool
from detection.evaluation.time_based import (
    NOTHING,
    confusion,
    score_frames,
    score_gender,
    speaker_blocks,
)

turns = st.lists(
    st.builds(
        lambda start, length, who: Event(
            Span(start / 8, (start + length) / 8),
            "speech",
            speaker=who,
            gender="male" if who in "AB" else "female",
        ),
        st.integers(0, 200),
        st.integers(1, 60),
        st.sampled_from("ABCD"),
    ),
    min_size=1,
    max_size=10,
)
sounds = st.lists(
    st.builds(
        lambda start, length, label: Event(Span(start, start + length), label),
        st.integers(0, 20),
        st.integers(1, 9),
        st.sampled_from(["speech", "music", "wind", "water"]),
    ),
    max_size=8,
)


def evaluate(comparisons):
    return pool([evaluate_one(each, 0.5) for each in comparisons], 0.5)


def annotation(events, field):
    result = Annotation()
    for track, event in enumerate(events):
        result[Segment(event.span.start, event.span.end), track] = getattr(event, field)
    return result.support()


def side(*rows):
    return [
        Event(Span(start, end), label, gender="".join(rest)) for start, end, label, *rest in rows
    ]


@settings(max_examples=60)
@given(turns, turns, st.sampled_from([(0, 40), (5, 20)]))
def test_diarization_error_equals_pyannote(truth, found, span):
    comparison = Comparison(truth, found, Coverage.of(LABELS, [Span(*span)]))
    assume(comparison.truth.events)
    uem = Timeline([Segment(*span)])
    cropped = (annotation(events, "speaker").crop(uem) for events in (truth, found))
    expected = DiarizationErrorRate(collar=0.5)(*cropped, uem=uem, detailed=True)
    parts = ("total", "missed detection", "false alarm", "confusion")
    seconds = list(add_up(speaker_blocks(comparison)))
    assert seconds[:4] == pytest.approx([expected[x] for x in parts], abs=1e-6)


@settings(max_examples=60)
@given(turns, turns)
def test_gender_accuracy_equals_pyannote(truth, found):
    true, detected = annotation(truth, "gender"), annotation(found, "gender")
    uem = Timeline([Segment(0, 40)]).extrude(true.get_overlap().union(detected.get_overlap()))
    expected = IdentificationErrorRate()(true, detected, uem=uem, detailed=True)
    counts = score_gender(Comparison(truth, found))
    assert counts.right == pytest.approx(expected["correct"])
    assert counts.seconds - counts.right == pytest.approx(expected["confusion"])


def test_speakers_are_measured_only_where_both_sides_have_them():
    named, plain = [Event(Span(0, 10), "speech", speaker="A")], side((0, 10, "speech"))
    assert evaluate([Comparison(named, plain)]).speakers.error_rate is None
    assert evaluate([Comparison(plain, named)]).speakers.error_rate is None
    assert evaluate([Comparison(named, named), Comparison(named, [])]).speakers.error_rate == 0.5


@pytest.mark.parametrize(
    ("truth", "found", "right"),
    [
        ([("speech", "male")], [("speech", "male")], True),
        ([("speech", "male")], [("speech", "female")], False),
        ([("speech", "male")], [("speech",)], True),
        ([("speech", "male"), ("music",)], [("speech", "male"), ("music",)], True),
        ([("speech", "male"), ("music",)], [("speech", "male")], False),
        ([("speech", "male"), ("music",)], [("music",)], False),
        ([("speech", "male"), ("laughter",)], [("laughter",)], True),
        ([("speech", "male"), ("laughter",)], [("speech", "male")], True),
        ([("speech", "male")], [("speech", "male"), ("laughter",)], False),
        ([("reactive_token",)], [("reactive_token",), ("speech",)], True),
        ([], [], True),
        ([("silence",)], [], True),
        ([], [("music",)], False),
        ([("music",)], [], False),
    ],
)
def test_a_frame_is_right_if_its_one_answer_is_among_the_true_classes(truth, found, right):
    both = (side(*((0, 2, *row) for row in rows)) for rows in (truth, found))
    assert score_frames(Comparison(*both, Coverage.of(LABELS, [Span(0, 2)]))).accuracy == right


def test_frames_leave_out_other_sounds_and_need_speech_and_music():
    truth, found = side((0, 4, "speech"), (4, 8, "applause")), side((1, 8, "speech"))
    whole = [Span(0, 10)]
    counts = score_frames(Comparison(truth, found, Coverage.of(["speech", "music"], whole)))
    assert (counts.seconds, counts.right) == (6, 5)
    assert score_frames(Comparison(truth, found, Coverage.of(["speech"]))).accuracy is None


def test_confusion_pairs_a_miss_with_the_false_alarm_beside_it():
    truth = side((0, 10, "speech"), (2, 6, "water"))
    found = side((0, 9, "speech"), (3, 8, "wind"))
    assert confusion(Comparison(truth, found).lanes()) == {
        ("speech", "speech"): 9,
        ("speech", NOTHING): 1,
        ("water", NOTHING): 1,
        ("water", "wind"): 3,
        (NOTHING, "wind"): 2,
    }


@given(sounds, sounds)
def test_a_confusion_row_adds_up_to_the_true_time(truth, found):
    cells = confusion(Comparison(truth, found).lanes())
    for label in {event.label for event in truth + found}:
        row = sum(seconds for (true, _), seconds in cells.items() if true == label)
        assert row == pytest.approx(total_seconds(spans_of(truth, label)))
