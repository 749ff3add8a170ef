from xml.etree import ElementTree

from detection.core.events import Parts, Span
from detection.exports.episode import EpisodeContent, Marker
from detection.exports.formats import EXPORTS

HOSTILE = '=cmd, "x" </b> & ]]>\x07\nmore'
CLIPS = [
    Marker(Parts([Span(3599.9996, 3620.5)]), HOSTILE, "what\twas said"),
    Marker(Parts([Span(61.25, 80)]), name="Hot spot 2"),
]
EPISODE = EpisodeContent("A show", 4000, markers=CLIPS)


def test_reaper_regions():
    assert EXPORTS["reaper"].write(EPISODE).splitlines() == [
        "#,Name,Start,End,Length",
        "R1,Hot spot 2,1:01.250,1:20.000,0:18.750",
        'R2,"\'=cmd, ""x"" </b> & ]]> more",1:00:00.000,1:00:20.500,0:20.500',
    ]


def test_audition_markers():
    header, first, second = (x.split("\t") for x in EXPORTS["audition"].write(EPISODE).splitlines())
    assert header == ["Name", "Start", "Duration", "Time Format", "Type", "Description"]
    assert first == ["Hot spot 2", "1:01.250", "0:18.750", "decimal", "Cue", ""]
    assert second[1:] == ["1:00:00.000", "0:20.500", "decimal", "Cue", "what was said"]


def soundbites(episode):
    tags = EXPORTS["soundbites"].write(episode)
    return ElementTree.fromstring(f'<item xmlns:podcast="urn:podcast">{tags}</item>')


def test_soundbites_are_well_formed_whatever_the_title():
    best = soundbites(EPISODE)[0]
    assert best.tag == "{urn:podcast}soundbite"
    assert best.attrib == {"startTime": "3600.000", "duration": "20.500"}
    assert best.text == '=cmd, "x" </b> & ]]> more'


def test_a_soundbite_s_title_has_at_most_128_characters():
    assert (
        len(
            soundbites(EpisodeContent("a", 60, markers=[Marker(Parts([Span(0, 20)]), "&" * 300)]))[
                0
            ].text
        )
        == 128
    )


def test_an_untitled_soundbite_is_left_blank():
    assert soundbites(EPISODE)[1].text is None
