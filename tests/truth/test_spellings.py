import pytest
from django.urls import reverse

from aedweb.episodes.changes import CHANGES
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from aedweb.sounds.models import SoundSearch
from aedweb.training import fitting
from aedweb.truth.store import attach_file, truth_of
from detection.core.coverage import Coverage
from detection.core.events import Event, Span
from detection.core.labels import label_key
from tests.support.factories import make_analysis, make_recording


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Station ID", " station  id", True),
        ("station-id", "STATION_ID", True),
        ("ｼﾞﾝｸﾞﾙ", "ジングル", True),
        ("C", "C#", False),
        ("A-", "A", False),
        ("バス", "パス", False),
        ("कल", "काल", False),
    ],
)
def test_which_spellings_are_one_label(first, second, same):
    assert (label_key(first) == label_key(second)) == same


def test_truth_corrections_and_sounds_join_the_spelling_in_use(logged_in, user):
    first = Recording.objects.create(size=1, duration=60)
    truth = attach_file(first, "a.txt", b"1\t2\tStation ID\n3\t4\tstation-id\n")
    assert truth.labels == ["Station ID"]
    second = make_analysis().recording
    truth = attach_file(second, "b.txt", b"1\t2\tstation id\n", labels=["STATION ID"])
    assert (truth.labels, truth.events) == (["Station ID"], [Event(Span(1, 2), "Station ID")])

    change, episode = CHANGES["add-event"], Episode.of(second)
    values = change.values_in({"start": 1, "end": 2, "label": "station_id"}, episode)
    change.apply(episode, user, **values)
    assert second.corrections.get().label == "Station ID"

    search = SoundSearch.objects.create(recording=second, start=1, end=2)
    for typed, label in (("station id", "Station ID"), ("sting", "sting"), ("Sting", "Sting")):
        logged_in.post(reverse("sounds:label", args=[search.pk]), {"label": typed})
        assert SoundSearch.objects.get().label == label


def test_training_pools_spellings_that_were_stored_apart(db):
    recordings = [make_recording(), make_recording()]
    for recording, label in zip(recordings, ("Station ID", "station id"), strict=True):
        part = attach_file(recording, "a.txt", b"1\t2\tStation ID\n").parts.get()
        part.coverage = Coverage.of([label])
        part.events = [Event(Span(1, 3), label), Event(Span(9, 11), label)]
        part.save()
    assert truth_of(recordings[1]).events[0].label == "station id"
    # Either spelling alone has too few examples, which is refused.
    assert fitting.start_training(recordings, "svm").recordings.count() == 2
