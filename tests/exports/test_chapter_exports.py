import json

from detection.core.events import Chapter, Parts, Span
from detection.exports.episode import EpisodeContent, Marker
from detection.exports.formats import EXPORTS

EPISODE = EpisodeContent(
    "Show #4",
    4000,
    chapters=[
        Chapter(Span(0, 6), "Jingle"),
        Chapter(Span(6, 61.9), "The\nguest"),
        Chapter(Span(61.9, 3700), ""),
        Chapter(Span(3700, 4000), "<b>*End*</b>"),
    ],
    markers=[
        Marker(Parts([Span(90, 99)]), "", "1. [a](b)", starred=True),
        Marker(Parts([Span(50, 60)]), "Not starred", "No."),
        Marker(Parts([Span(10, 20)]), "Best", "We went up.", "Ann", starred=True),
    ],
)


def test_podcast_chapters_are_the_episode_s_own_and_not_its_hot_spots():
    document = json.loads(EXPORTS["chapters"].write(EPISODE))
    assert document["version"] == "1.2.0"
    assert [tuple(chapter.values()) for chapter in document["chapters"]] == [
        (0, 6, "Jingle"),
        (6, 61.9, "The guest"),
        (61.9, 3700, "Chapter 3"),
        (3700, 4000, "<b>*End*</b>"),
    ]


def test_timestamps_start_at_zero_and_leave_out_what_is_under_ten_seconds():
    assert EXPORTS["timestamps"].write(EPISODE).splitlines() == [
        "0:00 The guest",
        "1:01 Chapter 3",
        "1:01:40 <b>*End*</b>",
    ]


def test_show_notes_quote_what_is_starred_and_keep_text_as_text():
    assert EXPORTS["show-notes"].write(EPISODE).split("\n\n") == [
        r"# Show \#4",
        "## Chapters",
        "- 0:00 Jingle\n- 0:06 The guest\n- 1:01 Chapter 3\n" r"- 1:01:40 \<b\>\*End\*\</b\>",
        "## Quotes",
        "> **Best**\n>\n> We went up.\n>\n> — Ann, 0:10",
        "> 1\\. \\[a\\](b)\n>\n> — 1:30\n",
    ]
