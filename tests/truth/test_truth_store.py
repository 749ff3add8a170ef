from datetime import timedelta

import pytest
from django.utils import timezone

from aedweb.analyses.actions import delete_recording
from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.models import AnnotationFile
from detection.core.errors import AnnotationError
from detection.core.events import Event, Span

SEVERAL = b"other.wav\t1\t2\tmusic\naudio/talk.wav\t3\t4\tLaugh\n"
CORRECTED = {"events": [Event(Span(1, 2), "applause")], "labels": ["applause"], "spans": []}


@pytest.fixture
def recording(db):
    return Recording.objects.create(title="A talk", filename="talk.mp3", size=1, duration=3600)


def test_a_file_covers_its_own_labels_over_the_whole_recording(recording):
    store.attach_file(recording, "a.txt", b"1\t2\tjingle\n3\t4\tLaugh\n")
    truth = store.truth_of(recording)
    assert truth.events == [Event(Span(1, 2), "jingle"), Event(Span(3, 4), "laughter")]
    assert (truth.labels, truth.spans) == (["laughter", "jingle"], [Span(0, 3600)])


def test_speech_that_stops_early_covers_only_that_part(recording):
    truth = store.attach_file(recording, "a.txt", b"2\t600\tspeech\n")
    assert truth.spans == [Span(0, 600)]
    assert truth.warnings == [
        "The file has rows only from 0:00 to 10:00. Only that time is covered."
    ]


def test_times_past_the_end_are_kept_and_flagged_once_the_length_is_known(recording):
    truth = store.attach_file(recording, "a.txt", b"1.5\t3500\tmusic\n")
    assert truth.warnings == []
    recording.duration = 3000
    assert "past the end" in truth.warnings[0]
    assert truth.events[0].span.end == 3500


def test_one_of_several_recordings_is_found_by_name(recording):
    assert store.attach_file(recording, "a.tsv", SEVERAL).labels == ["laughter"]


def test_several_recordings_are_never_merged(recording):
    data = SEVERAL.replace(b"talk", b"news")
    with pytest.raises(AnnotationError, match="covers 2 recordings"):
        store.attach_file(recording, "a.tsv", data)
    assert store.attach_file(recording, "a.tsv", data, named="other").labels == ["music"]


def test_free_text_does_not_become_thousands_of_labels(recording):
    data = "".join(f"{n}\t{n + 1}\tnote {n}\n" for n in range(500)) + "1\t2\tmusic\n"
    truth = store.attach_file(recording, "a.txt", data.encode())
    assert len(truth.labels) == 101 and "music" in truth.labels
    assert truth.warnings[0].endswith("left out: 400.")


def test_a_replaced_file_goes_and_a_refused_one_changes_nothing(recording):
    store.attach_file(recording, "first.txt", b"1\t2\tmusic\n")
    store.attach_file(recording, "second.txt", b"1\t2\twind\n")
    with pytest.raises(AnnotationError):
        store.attach_file(recording, "empty.txt", b"")
    assert [file.name for file in AnnotationFile.objects.all()] == ["second.txt"]


def test_corrections_keep_the_file_and_are_not_overwritten_unseen(recording):
    version = store.attach_file(recording, "a.txt", b"1\t2\tmusic\n").version
    store.save_corrections(recording, **CORRECTED, version=version)
    with pytest.raises(store.StaleTruth):
        store.save_corrections(recording, **CORRECTED, version=version)
    with pytest.raises(store.StaleTruth):
        store.attach_file(recording, "b.txt", b"1\t2\tmusic\n")
    truth = store.truth_of(recording)
    assert (truth.source, truth.events) == (
        "corrected",
        [*CORRECTED["events"], Event(Span(1, 2), "music")],
    )
    assert AnnotationFile.objects.get() == truth.all_parts[0].file


def test_a_version_does_not_come_back_after_a_deletion(recording):
    old = store.save_corrections(recording, **CORRECTED, version=0).version
    store.delete_truth(recording, old)
    store.save_corrections(recording, **CORRECTED, version=0)
    with pytest.raises(store.StaleTruth):
        store.delete_truth(recording, old)


def test_only_abandoned_drafts_are_swept(recording):
    store.attach_file(recording, "saved.txt", b"1\t2\tmusic\n")
    store.keep_draft(recording, "abandoned.txt", b"")
    AnnotationFile.objects.update(created_at=timezone.now() - timedelta(days=2))
    store.keep_draft(recording, "new.txt", b"")
    assert {file.name for file in AnnotationFile.objects.all()} == {"saved.txt", "new.txt"}
    delete_recording(recording)
    assert not AnnotationFile.objects.exists()
