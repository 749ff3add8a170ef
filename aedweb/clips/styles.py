"""A show's artwork and colours."""

from io import BytesIO

from aedweb.clips.models import ShowStyle
from aedweb.recordings.models import Show
from detection.video.clip import MAX_ARTWORK_BYTES as MAX_ARTWORK_BYTES
from detection.video.clip import Look


def style_of(show: Show | None) -> ShowStyle:
    """Unsaved, and with the defaults, until someone changes it."""
    return (show and ShowStyle.objects.filter(show=show).first()) or ShowStyle(show=show)


def look_of(style: ShowStyle, shape: str, crop: float | None = None) -> Look:
    return Look(shape, crop, bytes(style.artwork) or None, style.background, style.accent)


def set_artwork(show: Show, data: bytes, *, keep_own: bool = False) -> None:
    """Raises `DetectionError` for what is no image, or too large a one.

    A feed passes `keep_own`, so that it never replaces artwork that a person has uploaded.
    """
    artwork = stored_artwork(data)
    ShowStyle.objects.get_or_create(show=show)
    styles = ShowStyle.objects.filter(show=show)
    styles = styles.filter(artwork_was_uploaded=False) if keep_own else styles
    styles.update(artwork=artwork, artwork_was_uploaded=not keep_own)


def stored_artwork(data: bytes) -> bytes:
    """Encoded anew, so that nothing but a stranger's pixels is kept."""
    from detection.video.artwork import decode_artwork

    output = BytesIO()
    decode_artwork(data).save(output, "JPEG", quality=92, subsampling=0)
    return output.getvalue()
