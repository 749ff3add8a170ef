from dataclasses import replace

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from hypothesis import given
from hypothesis import strategies as st

from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.models import flatten
from detection.annotations import parse_annotations
from detection.annotations.rows import Annotations
from detection.core.coverage import Coverage
from detection.core.events import Event, Span
from tests.annotations import annotation_samples as samples

TIMELINE = [
    Event(Span(0, 30), "music"),
    Event(Span(5, 15), "speech", speaker="Speaker 1"),
    Event(Span(16, 18), "laughter"),
    Event(Span(40, 50), "speech", speaker="Speaker 1"),
    Event(Span(52, 54), "laughter"),
]


@pytest.fixture
def recording(db):
    return Recording.objects.create(title="A talk", filename="talk.mp3", size=1, duration=60)


def correct(recording, start, end, *labels, events=TIMELINE):
    version = truth.version if (truth := store.truth_of(recording)) else 0
    spans = [Span(start, end)]
    return store.save_corrections(recording, events, labels=labels, spans=spans, version=version)


def test_a_second_stretch_keeps_the_first_and_has_its_own_labels(recording):
    correct(recording, 0, 20, "laughter")
    truth = correct(recording, 35, 1800, "speech", events=TIMELINE[3:])
    assert truth.coverage.stretches == [(Span(0, 20), ("laughter",)), (Span(35, 60), ("speech",))]
    assert truth.events == [TIMELINE[2], TIMELINE[3]]


def test_a_sound_across_two_stretches_is_one_event(recording):
    correct(recording, 20, 40, "music")
    assert correct(recording, 0, 20, "music").events == [TIMELINE[0]]


def test_a_later_save_counts_where_both_cover_until_it_is_removed(recording):
    store.attach_file(recording, "a.txt", b"1\t2\tlaugh\n44\t45\tlaugh\n3\t9\tmusic\n")
    truth = correct(recording, 30, 60, "laughter")
    assert [event.span.start for event in truth.events] == [1, 3, 52]
    store.delete_truth(recording, truth.version, truth.all_parts[1].pk)
    truth = store.truth_of(recording)
    assert ([event.span.start for event in truth.events], truth.source) == ([1, 3, 44], "uploaded")


def test_saving_the_same_stretch_again_leaves_one_part(recording):
    correct(recording, 0, 20, "laughter")
    assert len(correct(recording, 0, 20, "laughter").all_parts) == 1


def test_a_colleague_s_save_stops_only_one_that_would_go_over_it(recording):
    correct(recording, 0, 20, "music")
    unseen = {"events": TIMELINE, "labels": ["music"], "version": 0}
    with pytest.raises(store.StaleTruth):
        store.save_corrections(recording, spans=[Span(10, 40)], **unseen)
    assert store.save_corrections(recording, spans=[Span(20, 40)], **unseen).spans == [Span(0, 40)]


def test_a_voice_that_was_renamed_between_saves_keeps_one_name(recording):
    correct(recording, 0, 20, "speech")
    named = [replace(event, speaker=event.speaker and "Ida") for event in TIMELINE]
    truth = correct(recording, 20, 60, "speech", events=named)
    assert [event.speaker for event in truth.events] == ["Ida", "Ida"]


def test_corrections_after_a_file_use_its_speakers(recording):
    store.attach_file(recording, "a.txt", b"5\t14\tspk7\n", spans=[Span(0, 20)])
    assert [event.speaker for event in correct(recording, 20, 60, "speech").events] == ["spk7"] * 2


def test_time_marked_as_not_annotated_leaves_the_coverage(recording):
    data = b"SPEAKER talk 1 0 5 <NA> <NA> Ida <NA>\nNOSCORE talk 1 5 20 <NA> <NA> <NA> <NA>"
    truth = store.attach_file(recording, "a.rttm", data)
    assert truth.spans == [Span(0, 5), Span(25, 60)]
    assert "0:05 to 0:25 as not annotated" in truth.warnings[0]


spans = st.builds(lambda a, b: Span(a, a + b), st.integers(0, 20), st.integers(1, 8))
labels = st.sampled_from("ab")
layers = st.tuples(
    st.builds(Coverage.of, st.lists(labels), st.lists(spans, max_size=2)),
    st.lists(st.builds(Event, spans, labels), max_size=4),
)


@given(st.lists(layers, min_size=1, max_size=4), labels, st.integers(0, 27))
def test_the_last_layer_that_covers_a_moment_decides_it(layers, label, second):
    def holds(events):
        return any(x.label == label and x.span.start <= second < x.span.end for x in events)

    moment = [Span(second, second + 1)]
    if covering := [events for covered, events in layers if covered.only([label]).within(moment)]:
        assert holds(flatten(layers)) == holds(covering[-1])


@pytest.mark.parametrize("data", [b"", samples.TRS, samples.EAF, samples.RTTM])
def test_what_was_read_is_stored_whole(data):
    annotations = parse_annotations(data)
    stored = Annotations.from_bytes(annotations.to_bytes())
    assert stored == replace(annotations, rows=tuple(annotations.rows))


def test_the_first_release_s_ground_truth_becomes_a_part(transactional_db):
    recordings = [Recording.objects.create(sha256=x, size=1, duration=60) for x in "ab"]
    first = [("truth", "0001_initial")]
    old = MigrationExecutor(connection).migrate(first).apps
    file = old.get_model("truth", "AnnotationFile").objects.create(
        recording_id=recordings[0].pk, name="a.txt", content=b"1\t2\tRE\n"
    )
    rows = [[1, 2, "speech", "Ida", "female"], [70, 75, "music", "", ""]]
    shared = {"event_rows": rows, "labels": ["speech", "music"], "version": 7}
    truths = old.get_model("truth", "GroundTruth").objects
    truths.create(recording_id=recordings[0].pk, file=file, file_warnings=["Hm."], **shared)
    truths.create(recording_id=recordings[1].pk, span_rows=[[10, 1800]], **shared)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())

    whole, stretch = map(store.truth_of, recordings)
    assert whole.events == [
        Event(Span(1, 2), "speech", 1, "Ida", "female"),
        Event(Span(70, 75), "music"),
    ]
    assert (whole.version, whole.warnings[0]) == (7, "Hm.")
    assert whole.coverage.stretches == [(Span(0, 60), ("speech", "music"))]
    assert whole.all_parts[0].file.annotations().rows[0].label == "RE"
    assert stretch.spans == [Span(10, 60)]
