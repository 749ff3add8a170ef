"""Events in the formats that `detection.annotations` reads back."""

from collections import defaultdict
from operator import itemgetter

from praatio.utilities.textgrid_io import getTextgridAsStr

from detection.annotations.vocabulary import join_voice
from detection.core.events import LAUGHTER, MUSIC, SPEECH, TOKEN, Event
from detection.exports.episode import EpisodeContent, one_line, rounded, safe_filename
from detection.exports.rows import EVENT_COLUMNS, event_row, to_csv, to_json

_Interval = tuple[float, float, str]


def _in_order(episode: EpisodeContent) -> list[Event]:
    return sorted(episode.events, key=lambda event: (event.span.start, event.span.end))


def write_csv(episode: EpisodeContent) -> str:
    columns = itemgetter("start", "end", "label", "speaker", "gender", "score")
    return to_csv([EVENT_COLUMNS, *(columns(event_row(x)) for x in _in_order(episode))])


def write_json(episode: EpisodeContent) -> str:
    events = [event_row(event) for event in _in_order(episode)]
    document = {"title": episode.title, "duration": round(episode.duration, 3), "events": events}
    return to_json(document)


def write_audacity(episode: EpisodeContent) -> str:
    labels = ((rounded(x.span), one_line(join_voice(x))) for x in _in_order(episode))
    return "".join(f"{span.start:.6f}\t{span.end:.6f}\t{label}\n" for span, label in labels)


def write_textgrid(episode: EpisodeContent) -> str:
    """A tier for each label and each voice. Praat allows neither overlaps nor empty intervals."""
    lanes: dict[str, list[list[_Interval]]] = defaultdict(list)
    for event in _in_order(episode):
        if (span := rounded(event.span)).duration > 0:
            own = lanes[one_line(join_voice(event))]
            if not (lane := next((x for x in own if x[-1][1] <= span.start), None)):
                own.append(lane := [])
            lane.append((span.start, span.end, event.label))
    ends = (lane[-1][1] for each in lanes.values() for lane in each)
    extent = {"xmin": 0.0, "xmax": max(round(episode.duration, 3), *ends, 0.001)}
    tiers = [
        {"class": "IntervalTier", "name": name, "entries": lane, **extent}
        for name, each in (sorted(lanes.items()) or [("events", [[]])])
        for lane in each
    ]
    return getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", includeBlankSpaces=True)


def write_rttm(episode: EpisodeContent) -> str:
    """Speech as SPEAKER records, and other sounds as NON-LEX and NON-SPEECH records."""
    source = _field(safe_filename(episode.title))
    events = _in_order(episode)
    genders = {e.speaker: e.gender for e in events if e.label == SPEECH and e.speaker and e.gender}
    lines = [
        f"SPKR-INFO {source} 1 <NA> <NA> <NA> adult_{gender} {_field(speaker)} <NA> <NA>\n"
        for speaker, gender in genders.items()
    ]
    for event in events:
        span, (kind, details) = rounded(event.span), _rttm_details(event)
        times = f"{span.start:.3f} {span.duration:.3f}"
        lines.append(f"{kind} {source} 1 {times} {details} <NA> <NA>\n")
    return "".join(lines)


def _rttm_details(event: Event) -> tuple[str, str]:
    """The type, then the orthography, subtype and name fields."""
    if event.label == SPEECH:
        return "SPEAKER", f"<NA> <NA> {_field(event.speaker or SPEECH)}"
    if event.label in (LAUGHTER, TOKEN):
        return "NON-LEX", f"{event.label} {'laugh' if event.label == LAUGHTER else 'other'} <NA>"
    if event.label == MUSIC:
        return "NON-SPEECH", "<NA> music <NA>"
    return "NON-SPEECH", f"<NA> other {_field(event.label)}"


def _field(text: str) -> str:
    return one_line(text).replace(" ", "_") or "unknown"
