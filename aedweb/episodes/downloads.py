"""Clips, reels and text exports as responses, for the pages and the API."""

import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import IO

from django.conf import settings
from django.http import FileResponse

from aedweb.analyses.models import HotSpot
from aedweb.common.formatting import clock
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.events import Chapter, Span, merge_spans
from detection.exports import episode as exported
from detection.exports.catalogue import Export
from detection.exports.names import safe_filename


def export_response(
    episode: Episode, export: Export, *, starred: bool = False, passages: bool = False
) -> FileResponse:
    """A passage is a mere suggestion, and left out, unless it is edited or `passages` are asked
    for. With `starred`, only those are kept.
    """
    spots = [*episode.hot_spots, *(x for x in episode.passages if passages or x.is_edited)]
    content = exported.Episode(
        title=episode.recording.title,
        duration=episode.duration,
        events=episode.events,
        clips=[
            exported.Clip(x.span, x.title, x.text, x.speaker_title, x.starred, x.kind)
            for x in (episode.starred if starred else spots)
        ],
        chapters=[Chapter(chapter.span, chapter.title) for chapter in episode.chapters],
        words=episode.words,
    )
    return FileResponse(
        BytesIO(export.write(content).encode()),
        as_attachment=True,
        filename=export.filename(content.title),
        content_type=export.content_type,
    )


def starred_spots(episode: Episode) -> list[HotSpot]:
    return episode.starred


def clip_response(recording: Recording, span: Span, format: str, title: str = "") -> FileResponse:
    """`format` is "mp3" or "wav". Raises `AudioError` where there is no sound to cut."""
    return _audio_response(recording, [span], format, _clip_title(recording, span, title))


def reel_response(recording: Recording, spots: Sequence[HotSpot], format: str) -> FileResponse:
    """In order of time, and without playing twice what two hot spots share."""
    spans = merge_spans(spot.span for spot in spots)
    return _audio_response(recording, spans, format, f"{recording.title} highlights")


def zip_response(recording: Recording, spots: Sequence[HotSpot], format: str) -> FileResponse:
    def write(out: IO[bytes]) -> None:
        with zipfile.ZipFile(out, "w") as archive:
            for number, spot in enumerate(sorted(spots, key=lambda spot: spot.span), start=1):
                title = _clip_title(recording, spot.span, spot.title)
                with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
                    _cut(recording, [spot.span], clip := Path(folder) / "clip", format, title)
                    archive.write(clip, f"{number:02} {safe_filename(title)}.{format}")

    return _attachment(write, f"{safe_filename(recording.title)} clips.zip", "application/zip")


def _clip_title(recording: Recording, span: Span, title: str) -> str:
    return title or f"{recording.title} at {clock(span.start).replace(':', '.')}"


def _audio_response(
    recording: Recording, spans: Sequence[Span], format: str, title: str
) -> FileResponse:
    from detection.audio.clips import CLIP_FORMATS

    return _attachment(
        lambda out: _cut(recording, spans, out, format, title),
        f"{safe_filename(title)}.{format}",
        CLIP_FORMATS[format],
    )


def _cut(
    recording: Recording, spans: Sequence[Span], out: Path | IO[bytes], format: str, title: str
) -> None:
    from detection.audio.clips import write_clip

    write_clip(recording.original_path(), spans, out, format, title=title)


def _attachment(write: Callable[[IO[bytes]], None], name: str, content_type: str) -> FileResponse:
    """Built on disk, in a file that is gone once the response closes it."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=settings.SCRATCH_DIR))
        write(file)
        file.seek(0)
        on_failure.pop_all()
    return FileResponse(file, as_attachment=True, filename=name, content_type=content_type)
