import pytest

from detection.annotations.mapping import IGNORED, mapping_from_json, mapping_to_json, to_events
from detection.annotations.recordings import match_recording
from detection.annotations.rows import Row
from detection.annotations.vocabulary import Meaning
from detection.core.events import LABELS, Span


def meaning_of(label, mapping=None, **details):
    events = to_events([Row(Span(0, 1), label, **details)], mapping)
    return " ".join(filter(None, (x for e in events for x in (e.label, e.speaker, e.gender))))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((label, label) for label in LABELS),
        ("Laugh", "laughter"),
        ("[RIRE]", "laughter"),
        ("audience laughing", "laughter"),
        ("clapping", "applause"),
        ("laughter and applause", "applause laughter"),
        ("air", "wind"),
        ("SoundofAir", "wind"),
        ("CarEngine", "engine"),
        ("male", "speech male"),
        ("speech_female", "speech female"),
        ("female mix", "music speech female"),
        ("HA+MU2", "music speech male"),
        ("noEnergy", "silence"),
        ("speakerA", "speech speakerA"),
        ("SPEAKER_01", "speech SPEAKER_01"),
        ("none", ""),
        ("jingle", "jingle"),
        ("no music", "no music"),
        ("Air horn, truck horn", "Air horn, truck horn"),
        ("ha", "ha"),
        ("speaker noise", "speaker noise"),
    ],
)
def test_usual_spellings(written, meant):
    assert meaning_of(written) == meant


def test_a_name_in_a_speaker_s_place_is_no_sound():
    assert meaning_of("Rain", speaker="Rain", gender="F") == "speech Rain female"


def test_only_speech_has_a_speaker():
    assert meaning_of("laugh", speaker="Host", gender="male") == "laughter"


def test_a_given_mapping_wins_and_survives_storage():
    mapping = {"music": IGNORED, "ident": Meaning(("jingle",))}
    stored = mapping_from_json(mapping_to_json(mapping))
    assert [meaning_of(label, stored) for label in ("music", "ident", "rire")] == [
        "",
        "jingle",
        "laughter",
    ]


@pytest.mark.parametrize(
    ("recordings", "expected"),
    [
        (["audio/Ep_1.2.wav", "audio/Ep_1.3.wav"], "audio/Ep_1.2.wav"),
        (["C:\\tapes\\ep 1.2", "ep 1"], "C:\\tapes\\ep 1.2"),
        (["/upload/0a1b2c3d-ep%201.2.wav", "other.wav"], "/upload/0a1b2c3d-ep%201.2.wav"),
        (["a/ep 1.2.wav", "b/ep 1.2.wav"], None),
        (["ep 1.21.wav", "ep 1.wav"], None),
    ],
)
def test_recordings_match_by_name_or_not_at_all(recordings, expected):
    assert match_recording(recordings, ["ep 1.2.mp3"]) == expected
