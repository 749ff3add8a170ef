"""Clips, reels, timelines and text exports as responses, for the pages and the API."""

import re
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from aedweb.common.errors import Refusal
from aedweb.common.throttle import Check, run_in_child, throttle
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.events import PASSAGE, REACTION, Chapter, Parts
from detection.exports.episode import Marker, clip_title, one_line, safe_filename
from detection.exports.formats import EXPORTS, Export, timestamps_warning, titled

AUDIO_FORMATS = ("mp3", "wav")
WORTH_A_PROCESS_SECONDS = 120
_KINDS = {REACTION: "Hot spot", PASSAGE: "Passage"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_CONTENT_TYPES = {".mp3": "audio/mpeg", ".wav": "audio/wav", ".m4a": "audio/mp4"}
_RATES = [Fraction(1000 * x, slow) for x in (24, 30, 48, 60) for slow in (1000, 1001)]


def export_response(
    episode: Episode, export: Export, *, starred: bool, passages: bool, fillers: bool
) -> FileResponse:
    """A passage is a mere suggestion, and left out, unless it is edited or `passages` are asked
    for. With `starred`, only those are kept.
    """
    markers = [
        Marker(x.parts, x.heading, x.text, x.speaker_title, x.starred, f"{_KINDS[x.kind]} {rank}")
        for rank, x in enumerate(episode.best, 1)
        if (x.starred if starred else x.clip or x.kind == REACTION or passages)
    ]
    content = replace(
        episode.outline,
        markers=markers,
        chapters=[Chapter(chapter.span, chapter.title) for chapter in episode.chapters],
        words=episode.words,
        language=episode.language,
        fillers=fillers,
        summary=episode.summary.abstract,
    )
    warning = export.key == "timestamps" and timestamps_warning(x.span for x in content.chapters)
    return FileResponse(
        BytesIO(export.write(content).encode()),
        as_attachment=True,
        filename=safe_filename(content.title) + export.suffix,
        content_type=export.content_type,
        headers={"Warning": f'299 - "{warning}"'} if warning else {},
    )


def hand_off(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    from detection.exports.sound import write_chaptered

    def write(out: Path, check: Check) -> None:
        if is_sound:
            chapters = titled([Chapter(x.span, x.title) for x in episode.chapters])
            given = recording.original_path(), chapters, recording.title, str(recording.show or "")
            return run_in_child(partial(write_chaptered, *given, out), check)
        out.write_text(timeline_of(episode, format), "utf-8")

    recording, is_sound = episode.recording, format in ("mp3", "m4a")
    if not is_sound and format not in ("xml", "otio", "fcpxml"):
        raise Http404("There is no such export.")
    if not (episode.chapters if is_sound else episode.starred):
        raise Refusal(f"This episode has no {'chapters' if is_sound else 'starred clips'}.", 400)
    name = f"{safe_filename(recording.title)}.{format}"
    return _attachment(request, episode.duration if is_sound else 0, write, name)


def pbcore(request: HttpRequest, pk: int) -> FileResponse:
    """Until the recording is analysed, its record has no parts."""
    recording = get_object_or_404(Recording, pk=pk)
    context = {"recording": recording, "episode": Episode.of(recording), "request": request}
    text = re.sub(_NOT_XML, " ", render_to_string("episodes/pbcore.xml", context))
    name = f"{safe_filename(recording.title)}.pbcore.xml"
    return FileResponse(BytesIO(text.encode()), as_attachment=True, filename=name)


def audio_response(
    request: HttpRequest, recording: Recording, clips: Sequence[Parts], format: str, title: str = ""
) -> HttpResponseBase:
    """A clip or a reel, as "mp3" or "wav". Raises `AudioError` where there is no sound to cut."""
    title = title or clip_title(recording.title, clips[0].span)
    write = partial(_cut, recording, clips, format, title)
    return _attachment(request, _seconds(clips), write, f"{safe_filename(title)}.{format}")


def zip_response(
    request: HttpRequest,
    episode: Episode,
    clips: Sequence[tuple[Parts, str]],
    format: str,
    rendered: Sequence[Path] = (),
) -> HttpResponseBase:
    """Each clip, by its title, with subtitles and text. It is cut now, unless it is `rendered`."""
    recording = episode.recording

    def write(out: Path, check: Check) -> None:
        with zipfile.ZipFile(out, "w") as archive:
            for index, (parts, heading) in enumerate(clips):
                check()
                title = heading or clip_title(recording.title, parts.span)
                name, file = f"{index + 1:02} {safe_filename(title)}", out.with_name("clip")
                if not rendered:
                    _cut(recording, [parts], format, title, file, check)
                archive.write(rendered[index] if rendered else file, f"{name}.{format}")
                excerpt = episode.excerpt(parts, title)
                for key in ("srt", "txt"):
                    archive.writestr(f"{name}.{key}", EXPORTS[key].write(excerpt))

    seconds = _seconds([parts for parts, _ in clips])
    name = f"{safe_filename(recording.title)} clips.zip"
    return _attachment(request, seconds, write, name)


def _seconds(clips: Sequence[Parts]) -> float:
    return sum(parts.duration for parts in clips)


def _cut(
    recording: Recording, clips: Sequence[Parts], format: str, title: str, out: Path, check: Check
) -> None:
    from detection.exports.sound import write_clip

    source, show = recording.original_path(), str(recording.show or recording.title)
    work = partial(write_clip, source, clips, out, format, title=title, show=show)
    if _seconds(clips) > WORTH_A_PROCESS_SECONDS:
        run_in_child(work, check)
    else:
        work(check=check)


def _attachment(
    request: HttpRequest, seconds: float, write: Callable[[Path, Check], None], name: str
) -> HttpResponseBase:
    """Built on disk, in a file that is gone once the response closes it."""
    kind = _CONTENT_TYPES.get(suffix := Path(name).suffix)

    def build(check: Check) -> FileResponse:
        with TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
            write(draft := Path(folder, "download").with_suffix(suffix), check)
            file = draft.open("rb")
        return FileResponse(file, as_attachment=True, filename=name, content_type=kind)

    return throttle(request, seconds, build)


def timeline_of(episode: Episode, format: str) -> str:
    """The starred clips for a video editor, which knows the original only by name.

    XML comes from templates: the adapters leave sound unlinked, or take 29.97 frames for 29.
    """
    from opentimelineio.opentime import RationalTime, TimeRange, from_timecode
    from opentimelineio.schema import Clip, ExternalReference, Timeline, Track

    from detection.audio.media import open_media
    from detection.video.footage import footage_of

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
