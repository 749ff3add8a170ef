"""A timeline as a Plotly figure, for notebooks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from html import escape
from textwrap import shorten

from plotly.graph_objects import Bar, Figure

from detection.core.events import SILENCE, Event, HotSpot, Span

HOT_SPOTS = "hot spots"
LANE_PIXELS = 34
_AGREED, _MISSED, _FALSE, _UNSCORED = "agreed", "missed", "false alarm", "not compared"
_COLOURS = {_AGREED: "#64748b", _MISSED: "#dc2626", _FALSE: "#f59e0b", _UNSCORED: "#93c5fd"}
# Plotly reads tags in its labels.
_as_text = partial(escape, quote=False)


def timeline(
    title: str,
    duration: float,
    events: Sequence[Event],
    hot_spots: Sequence[HotSpot],
    compared: Sequence[tuple[str, bool, list[Span], list[Span]]] = (),
) -> Figure:
    """`compared` holds a label, whether it is the truth's side, and its right and wrong time."""
    bars = [(HOT_SPOTS, x.span, f"{x.score:.2f} {shorten(x.text, 80)}") for x in hot_spots]
    drawn = {SILENCE, *(label for label, *_ in compared)}
    for x in sorted(events, key=lambda event: (event.label, event.speaker)):
        if x.speaker or x.label not in drawn:
            bars.append((f"{x.label} {x.speaker}".strip(), x.span, f"{x.score:.2f} {x.gender}"))
    traces: dict[str, list[tuple[str, Span, str]]] = defaultdict(list)
    lanes = [f"{label}: {'truth' if is_truth else 'detected'}" for label, is_truth, *_ in compared]
    for lane, (_, is_truth, right, wrong) in zip(lanes, compared, strict=True):
        for kind, spans in ((_AGREED, right), (_MISSED if is_truth else _FALSE, wrong)):
            traces[kind] += [(lane, span, kind) for span in spans]
    for bar in bars:
        traces[_UNSCORED if compared else bar[0]].append(bar)
    lanes = list(map(_as_text, dict.fromkeys([*lanes, *(lane for lane, *_ in bars)])))
    layout = {
        "title": _as_text(title),
        "template": "plotly_white",
        "barmode": "overlay",
        "showlegend": bool(compared),
        "height": 180 + LANE_PIXELS * len(lanes),
        "xaxis": {"title": "seconds", "range": [0, duration]},
        "yaxis": {"type": "category", "categoryarray": lanes, "fixedrange": True},
        # A side without events has no bar to bring its lane into view.
        "yaxis_range": [len(lanes) - 0.5, -0.5],
    }
    return Figure([_trace(name, bars) for name, bars in traces.items()], layout)


def _trace(name: str, bars: list[tuple[str, Span, str]]) -> Bar:
    return Bar(
        name=_as_text(name),
        marker={"color": _COLOURS.get(name), "line": {"color": _COLOURS.get(name), "width": 1}},
        orientation="h",
        y=[_as_text(lane) for lane, _, _ in bars],
        base=[span.start for _, span, _ in bars],
        x=[span.duration for _, span, _ in bars],
        hovertext=[f"{span.start:.1f} to {span.end:.1f} s: {_as_text(x)}" for _, span, x in bars],
        hoverinfo="text",
    )
