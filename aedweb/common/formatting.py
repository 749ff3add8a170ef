"""Template filters and tags that every page has without loading them."""

from collections.abc import Iterable

from django import template
from django.templatetags.static import static
from django.utils.html import format_html

from detection.core.events import LABELS, TOKEN, Span, clock, merge_spans

register = template.Library()
CUSTOM_COLOURS = 6


@register.filter("clock")
def position(seconds: float | None, decimals: int = 0) -> str:
    return "–" if seconds is None else clock(seconds, decimals)


@register.filter
def timecode(seconds: float) -> str:
    return "00:00:00.000"[: -len(text := clock(round(seconds, 3), 3))] + text


@register.filter
def timespan(seconds: float | None) -> str:
    """An amount of time: 45 s, 3 min 20 s or 1 h 5 min."""
    if seconds is None:
        return "–"
    if round(seconds) >= 3600:
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"{hours:,} h {minutes} min" if minutes else f"{hours:,} h"
    minutes, rest = divmod(round(seconds), 60)
    if minutes:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


@register.filter
def percent(fraction: float | None, decimals: int = 0) -> str:
    return "–" if fraction is None else f"{fraction:.{decimals}%}"


@register.filter
def label_name(label: str) -> str:
    if label == TOKEN:
        return "Reactive token"
    return label.capitalize() if label in LABELS else label


@register.filter
def label_colour(label: str) -> str:
    """A CSS colour. `labelColour` in static/js/labels.js picks the same one."""
    if label in LABELS:
        return f"var(--label-{label})"
    return f"var(--series-{sum(map(ord, label)) % CUSTOM_COLOURS + 1})"


@register.simple_tag
def icon(name: str) -> str:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("icons.svg"), name)


def strip_path(spans: Iterable[Span], duration: float) -> str:
    """An SVG path for a view box of 1000 by 18, in which even a point is wide enough to see."""
    scale = 1000 / duration
    edges = ((x.start * scale, x.end * scale) for x in spans if x.start <= duration)
    bars = merge_spans(Span(left, max(right, left + 2)) for left, right in edges)
    return "".join(f"M{x.start:.1f} 2H{x.end:.1f}V16H{x.start:.1f}z" for x in bars)
