"""What was wrong with a file that could still be decoded, in words for its owner."""

from datetime import timedelta

from detection.audio.headers import is_cut
from detection.audio.media import GUESSED_DURATIONS, Media
from detection.audio.timeline import Timeline

# Encoders pad and trim by a few frames.
_SLACK = 0.25


def describe_faults(media: Media, timeline: Timeline) -> tuple[str, ...]:
    """Warnings about a timeline that has been read to its end."""
    warnings = []
    if timeline.damage.count:
        warnings.append(
            f"Damaged audio was replaced by silence, first at {_clock(timeline.damage.first)}."
        )
    elif timeline.gaps.count:
        warnings.append(
            f"Gaps in the audio were filled with silence, first at {_clock(timeline.gaps.first)}."
        )
    end = _clock(timeline.position)
    promised = _promised_duration(media)
    if promised > timeline.position + _SLACK:
        warnings.append(
            f"The file seems truncated: its header promises {_clock(promised)}, "
            f"but the audio ends at {end}."
        )
    elif timeline.undecoded or timeline.packets.broke_off or is_cut(media.path, media.format):
        warnings.append(f"The file seems truncated: the audio breaks off at {end}.")
    return tuple(warnings)


def _promised_duration(media: Media) -> float:
    """Where the sound track should end, which may be before the pictures do; 0 if unknown."""
    stream = media.stream
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
        stated_bytes = seconds * (stream.bit_rate or 0) / 8
        is_guess = media.format in GUESSED_DURATIONS
        if is_guess and stated_bytes <= media.path.stat().st_size * 1.001:
            return 0.0
        return seconds
    if len(media.container.streams) == 1:
        return (media.stated_duration or 0) - media.origin
    try:
        hours, minutes, rest = map(float, stream.metadata.get("DURATION", "").split(":"))
    except ValueError:
        return 0.0
    return 3600 * hours + 60 * minutes + rest - media.origin


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
