"""A timeline as a Plotly figure, for notebooks."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from textwrap import shorten

from plotly.graph_objects import Bar, Figure

from detection.core.events import SILENCE, Event, HotSpot, Span

HOT_SPOTS = "hot spots"
LANE_PIXELS = 34


def timeline(
    title: str, duration: float, events: Sequence[Event], hot_spots: Sequence[HotSpot]
) -> Figure:
    lanes: dict[str, list[tuple[Span, str]]] = defaultdict(list)
    for spot in hot_spots:
        lanes[HOT_SPOTS].append((spot.span, f"{spot.score:.2f} {shorten(spot.text, 80)}"))
    for event in sorted(events, key=lambda event: (event.label, event.speaker)):
        if event.label != SILENCE:
            lanes[f"{event.label} {event.speaker}".strip()].append(
                (event.span, f"{event.score:.2f} {event.gender}")
            )
    layout = {
        "title": _as_text(title),
        "template": "plotly_white",
        "barmode": "overlay",
        "showlegend": False,
        "height": 150 + LANE_PIXELS * len(lanes),
        "xaxis": {"title": "seconds", "range": [0, duration]},
        "yaxis": {"type": "category", "autorange": "reversed", "fixedrange": True},
    }
    return Figure([_lane(_as_text(name), bars) for name, bars in lanes.items()], layout)


def _lane(name: str, bars: list[tuple[Span, str]]) -> Bar:
    return Bar(
        name=name,
        orientation="h",
        y=[name] * len(bars),
        base=[span.start for span, _ in bars],
        x=[span.duration for span, _ in bars],
        hovertext=[f"{span.start:.1f} to {span.end:.1f} s: {_as_text(x)}" for span, x in bars],
        hoverinfo="text",
    )


def _as_text(text: str) -> str:
    """Plotly reads tags in its labels."""
    return escape(text, quote=False)
