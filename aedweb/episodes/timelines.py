"""The starred clips as a timeline for a video editor, which knows the original only by name."""

from contextlib import suppress
from fractions import Fraction
from urllib.parse import quote

from django.template.loader import render_to_string
from opentimelineio.opentime import RationalTime, TimeRange, from_timecode
from opentimelineio.schema import Clip, ExternalReference, Timeline, Track

from aedweb.episodes.episode import Episode
from detection.audio.media import open_media
from detection.exports.episode import one_line
from detection.video.footage import footage_of

_RATES = [Fraction(1000 * x, slow) for x in (24, 30, 48, 60) for slow in (1000, 1001)]


def timeline_of(episode: Episode, format: str) -> str:
    """XML comes from templates: the adapters leave sound unlinked, or take 29.97 frames for 29."""
    path, name = episode.recording.original_path(), one_line(episode.recording.filename)
    with open_media(path) as media:
        footage, streams = footage_of(path), media.container.streams
        size = footage.size_of(*footage.frames_at([0])) if footage and footage.moving else None
        own, hertz = (size and streams.video[0].guessed_rate) or 25, media.stream.rate
        counts = [x.channels for x in streams.audio if x.codec_context]
        channels = range(sum(counts))
        tags = {k.lower(): v for x in (*streams, media.container) for k, v in x.metadata.items()}
    rate = min([*_RATES, Fraction(25), Fraction(50)], key=lambda rate: abs(rate - own))
    start = RationalTime(0, fps := float(rate))
    with suppress(ValueError):  # A broadcast WAV counts samples since midnight.
        start = RationalTime(round(int(tags.get("time_reference", 0)) * rate / hertz), fps)
        start = from_timecode(tags.get("timecode", ""), fps)
    whole = TimeRange(start, RationalTime(int(episode.duration * rate), fps))
    file, tracks = ExternalReference(quote(name), whole), [Track(kind="Video"), Track(kind="Audio")]
    for spot in sorted(episode.starred, key=lambda spot: spot.parts):
        for part in spot.parts:
            edges = (start + RationalTime(round(x * rate), fps) for x in (part.start, part.end))
            cut = whole.clamped(TimeRange.range_from_start_end_time(*edges))
            for track in tracks if cut.duration.value > 0 else ():
                linked = {"Resolve_OTIO": {"Link Group ID": len(track) + 1}}
                track.append(Clip(one_line(spot.heading) or name, file.clone(), cut, linked))
    timeline = Timeline(one_line(episode.recording.title), tracks[not size :], start - start)
    if format == "otio":
        return str(timeline.to_json_string())
    drops = ";" in tags.get("timecode", "") and rate.numerator in (30_000, 60_000)
    context = {"title": timeline.name, "track": tracks[1], "file": file, "name": name, "size": size}
    context |= {"rate": rate, "hertz": hertz, "channels": channels, "drops": drops}
    context |= {"timecode": start.to_timecode(fps, drops)}
    return render_to_string(f"timelines/timeline.{format}", context)
