"""Which files a browser plays on our timeline, and seeks in exactly."""

import numpy as np

from detection.audio.media import Media, read_bytes
from detection.audio.timeline import Timeline

# By container and codec, in the form of which a browser can say whether it plays it.
_MEDIA_TYPES = {
    ("mp3", "mp3"): "audio/mpeg",
    ("mov", "aac"): "audio/mp4",
    ("flac", "flac"): "audio/flac",
    **{("wav", f"pcm_{x}"): "audio/wav" for x in ("u8", "s16le", "s24le", "s32le", "f32le")},
    **{("ogg", x): f"audio/ogg; codecs={x}" for x in ("opus", "vorbis")},
    **{("matroska", x): f"audio/webm; codecs={x}" for x in ("opus", "vorbis")},
}
# A listener has to download the pictures too.
_MOST_VIDEO_BITS_A_SECOND = 2e6
# Encoders pad by a frame or two.
_PADDING = 0.2


def exact_media_type(timeline: Timeline, media: Media) -> str:
    """For a file that has been decoded to its end. Empty if browsers need a copy."""
    stream, seconds = media.stream, timeline.position
    bit_rate = 8 * media.path.stat().st_size / seconds
    is_exact = (
        not timeline.repaired
        # Streams that were joined.
        and timeline.packets.offset == -media.origin
        and not any(mark.part for mark in timeline.marks)
        and len(media.container.streams.audio) == 1
        and stream.channels <= 2
        and abs(media.origin) + abs((media.stated_duration or 0) - seconds) < _PADDING
        and not (media.container.streams.video and bit_rate > _MOST_VIDEO_BITS_A_SECOND)
        and (media.format != "mp3" or _has_constant_bit_rate(timeline, media))
    )
    return _MEDIA_TYPES.get((media.format, stream.codec.canonical_name), "") if is_exact else ""


def _has_constant_bit_rate(timeline: Timeline, media: Media) -> bool:
    """Browsers reckon an MP3's byte from the time, or from a coarse table in its first frame."""
    if not (marks := timeline.marks) or not (bit_rate := media.stream.bit_rate):
        return False
    head = read_bytes(media.path, max(0, marks[0].pos - 2**13), 2**13)
    drift = np.ptp([8 * mark.pos / bit_rate - mark.time for mark in marks])
    return bool(drift < 0.005) and b"Xing" not in head and b"VBRI" not in head
