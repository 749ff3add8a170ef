from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from detection.interpret.hot_spots import find_hot_spots
from detection.interpret.passages import find_passages
from detection.pipeline import Decisions, Findings
from tests.support.evidence import event
from tests.support.talk import said, talk_of

BEES = "Every hive of honey bees keeps its nectar in wax."
SHIPS = "Every ship with a gas turbine needs a sailor on deck."


@given(
    st.lists(
        st.tuples(
            st.floats(0, 9),
            st.floats(0.3, 25),
            st.sampled_from([BEES, SHIPS, "Yeah.", "Why would that be so?", "and so on", "…"]),
            st.sampled_from(["S1", "S2", "laughter", "music"]),
        ),
        max_size=60,
    ),
    st.integers(20, 120),
)
def test_any_talk_gives_contiguous_chapters_and_separate_passages(rows, length):
    lines, events, time = [], [], 0.0
    for pause, seconds, text, who in rows:
        start, time = round(time + pause, 2), round(time + pause + seconds, 2)
        if who.startswith("S"):
            lines.append(said(start, time, text, who))
        else:
            events.append(event(start, time, who))
    heard = talk_of(*lines, events=events, duration=round(time + 1, 1))
    chapters = find_chapters(heard)
    assert (chapters[0].span.start, chapters[-1].span.end) == (0, heard.evidence.duration)
    assert all(x.span.end == y.span.start for x, y in pairwise(chapters))
    assert all(x.title and x.span.duration > 0 for x in chapters)
    spots = find_hot_spots(heard)
    passages = find_passages(heard, spots, length=length)
    assert all(20 <= x.span.duration <= 120 and 0 <= x.score <= 1 for x in passages)
    spans = sorted(x.span for x in [*spots, *passages])
    assert all(one.end <= other.start for one, other in pairwise(spans))


def find_chapters(talk, starts=None):
    return Findings((), talk, Decisions(chapter_starts=starts)).chapters
