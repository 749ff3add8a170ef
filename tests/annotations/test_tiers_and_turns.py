"""ELAN's tiers, Transcriber's turns and RTTM's records."""

import pytest

from detection.annotations import parse_annotations
from detection.core.errors import AnnotationError
from detection.core.events import Span
from tests.annotations.annotation_samples import heard, textgrid


def eaf(*tiers):
    """Tiers of (attributes, annotations): (id, start, end, text), or (id, parent's id, text)."""
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in range(20))
    text = f'<ANNOTATION_DOCUMENT VERSION="3.0"><HEADER/><TIME_ORDER>{slots}</TIME_ORDER>'
    for attributes, annotations in tiers:
        text += f"<TIER {attributes}>"
        for key, *place, value in annotations:
            tag, where = "REF_ANNOTATION", f'ANNOTATION_REF="a{ord(str(place[0])[0])}"'
            if len(place) == 2:
                tag = "ALIGNABLE_ANNOTATION"
                where = f'TIME_SLOT_REF1="t{place[0]}" TIME_SLOT_REF2="t{place[1]}"'
            text += f'<ANNOTATION><{tag} ANNOTATION_ID="a{ord(key)}" {where}>'
            text += f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{tag}></ANNOTATION>"
        text += "</TIER>"
    return text + "</ANNOTATION_DOCUMENT>"


def test_empty_spans_are_the_sound_that_their_tier_is_named_for():
    data = eaf(
        ('TIER_ID="Applause"', [("a", 1, 2, ""), ("b", 4, 5, "loud")]),
        ('TIER_ID="rires@Ida" PARTICIPANT="Ida"', [("c", 6, 7, "")]),
        ('TIER_ID="Omar" PARTICIPANT="Omar"', [("d", 8, 9, "")]),
        ('TIER_ID="other"', [("e", 10, 11, "")]),
    )
    assert heard(data) == [
        (1, 2, "applause"),
        (4, 5, "applause"),
        (6, 7, "laughter"),
        (8, 9, "speech", "Omar"),
    ]
    assert parse_annotations(data.encode()).warnings[0] == "Rows without a label, left out: 1."


@pytest.mark.parametrize("utterance", ["we like this music a lot", ""])
def test_dependent_tiers_do_not_multiply_their_parent(utterance):
    data = eaf(
        ('TIER_ID="tx" PARTICIPANT="Ida"', [("u", 1, 5, utterance)]),
        ('TIER_ID="fr" PARENT_REF="tx"', [("f", "u", "nous aimons beaucoup cette musique")]),
        (
            'TIER_ID="mot" PARENT_REF="tx"',
            [("w", 1, 2, "we"), ("x", 2, 3, "like"), ("y", 3, 5, "music")],
        ),
        ('TIER_ID="pos" PARENT_REF="mot"', [("p", "w", "PRON"), ("q", "x", "VERB")]),
        ('TIER_ID="laughter" PARENT_REF="tx"', [("l", 4, 5, "")]),
    )
    assert heard(data) == [(1, 5, "speech", "Ida"), (4, 5, "laughter")]
    assert len(parse_annotations(data.encode()).rows) == 2


@pytest.mark.parametrize(
    "dependent",
    [
        ('TIER_ID="Ida-en" PARENT_REF="Ida"', [("t", "u", "hello friends")]),
        ('TIER_ID="w" PARENT_REF="Ida"', [("v", 1, 2, "hola"), ("w", 2, 3, "amigos")]),
    ],
)
def test_a_short_utterance_shows_by_the_tiers_that_depend_on_it(dependent):
    data = eaf(('TIER_ID="Ida"', [("u", 1, 3, "hola amigos")]), dependent)
    assert heard(data) == [(1, 3, "speech")]


def test_a_textgrid_s_words_and_phones_are_one_utterance():
    data = textgrid(
        ("phones", [(0, 1, "h"), (1, 2, "ai")]),
        ("words", [(0, 2, "hi"), (2, 3, "there")]),
        ("phrase", [(0, 3, "hi there")]),
    )
    assert heard(data) == [(0, 3, "speech")]


def trs(*sections):
    body = "".join(
        f'<Section type="{kind}" startTime="{start}" endTime="{end}">'
        f'<Turn speaker="s" startTime="{start}" endTime="{end}">{text}</Turn></Section>'
        for kind, start, end, text in sections
    )
    speakers = '<Speakers><Speaker id="s" name="Ida"/></Speakers>'
    return f"<Trans>{speakers}<Episode>{body}</Episode></Trans>"


@pytest.mark.parametrize(
    "data",
    [
        trs(("report", 0, 5, "bonsoir"), ("nontrans", 5, 25, ""), ("report", 25, 30, "merci")),
        trs(("report", 0, 5, "a"), ("report", 5, 25, "excluded_region"), ("filler", 25, 30, "b")),
        "SPEAKER a 1 0 5 <NA> <NA> Ida <NA>\nNOSCORE a 1 5 20 <NA> <NA> <NA> <NA>\n"
        "SPEAKER a 1 25 5 <NA> <NA> Ida <NA>",
    ],
)
def test_time_marked_as_not_annotated(data):
    assert heard(data) == [(0, 5, "speech", "Ida"), (25, 30, "speech", "Ida")]
    assert parse_annotations(data.encode()).unannotated_spans == [Span(5, 25)]


def test_unannotated_time_belongs_to_its_recording():
    whole = parse_annotations(
        b"SPEAKER a 1 0 5 <NA> <NA> Ida <NA>\nNOSCORE b 1 5 20 <NA> <NA> <NA> <NA>"
    )
    assert [whole.of_recording(x).unannotated_spans for x in "ab"] == [[], [Span(5, 25)]]


@pytest.mark.parametrize(
    "music",
    [
        '<Event desc="musique" type="noise"/>',
        "[music]",
        '<Background time="4" type="music" level="high"/>',
    ],
)
def test_a_stretch_with_only_music_is_not_speech(music):
    off = '<Background time="9" type="music" level="off"/>'
    turn = f'bonsoir<Sync time="4"/>{music}<Sync time="9"/>{off}merci'
    assert heard(trs(("report", 0, 12, turn))) == [
        (0, 4, "speech", "Ida"),
        (4, 9, "music"),
        (9, 12, "speech", "Ida"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("SPEAKER late show 1 2.0 3.5 <NA> <NA> Ida <NA> <NA>", "space in the recording's name"),
        ("SPEAKER late show 1 2.0 3.5 <NA> <NA> Ida <NA>", "space in the recording's name"),
        ("SPEAKER episode 12 1 2.0 3.5 <NA> <NA> Ida <NA>", "space in the recording's name"),
        ("SPEAKER the very late show 1 2.0 3.5 <NA> <NA> Ida", "space in the recording's name"),
        ("SPEAKER a 1 2.0 3.5 <NA> <NA> Ida Berg <NA>", "space in the speaker's name"),
        ("SPEAKER a 1 2.0 3.5 <NA> <NA> Speaker 1 <NA>", "space in the speaker's name"),
        ("SPEAKER a 2.0 3.5 <NA> <NA> Ida <NA> <NA>", "a channel must follow"),
        ("LEXEME a 1 2.0 0.5 hello lex Ida <NA>", "no SPEAKER turns"),
    ],
)
def test_a_shifted_rttm_line_is_not_read_as_other_times(line, message):
    with pytest.raises(AnnotationError, match=message):
        heard(line)
