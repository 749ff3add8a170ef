"""A whole episode as an MP3 or M4A with chapters. Sound that is one already is only copied."""

import shutil
from fractions import Fraction
from pathlib import Path
from typing import Any

from av.stream import Disposition
from mutagen import id3

from detection.audio.chunks import conformed
from detection.audio.decode import SpanReader
from detection.audio.encoder import AudioEncoder, Encoding, open_output
from detection.audio.loudness import within_full_scale
from detection.audio.media import open_container, open_media, read_tags
from detection.core.errors import AudioError
from detection.core.events import Chapter, Span

_LONGEST_ENCODED = 2 * 3600
_TOO_LONG = "Encoding is limited to 2 hours. A longer episode must be uploaded in this format."
_MP3 = Encoding("mp3", "libmp3lame", 44_100, 2, {"b": "128k"}, {"id3v2_version": "3"})
_M4A = Encoding("mp4", "aac", 44_100, 2, {"aac_coder": "fast"}, {"movflags": "faststart"})


def write_chaptered(path: Path, chapters: list[Chapter], title: str, show: str, out: Path) -> None:
    """`out` ends in .mp3 or .m4a. The file's own tags win over `title` and `show`."""
    encoding, whole = _MP3 if out.suffix == ".mp3" else _M4A, Span(0, chapters[-1].span.end)
    marks: list[Any] = [
        {"id": n, "start": round(x.span.start * 1000), "end": round(x.span.end * 1000)}
        | {"time_base": Fraction(1, 1000), "metadata": {"title": x.title}}
        for n, x in enumerate(chapters)
    ]
    with open_media(path) as media, open_container(path) as source, SpanReader(path) as reader:
        if media.format == encoding.container == "mp3":
            return _replace_id3_chapters(shutil.copyfile(path, out), marks)
        is_m4a = media.format == "mov" and media.stream.name in ("aac", "alac")
        copies = encoding is _M4A and is_m4a and media.track_count == 1
        if not copies and whole.end > _LONGEST_ENCODED:
            raise AudioError(_TOO_LONG)
        with open_output(out, encoding, title, show) as file:
            # The old chapters and the old encoder's delay would be wrong.
            tags = (read_tags(path) | {x.lower(): y for x, y in source.metadata.items()}).items()
            file.metadata.update(x for x in tags if not x[0].startswith(("chapter", "itunsmpb")))
            file.set_chapters(marks)
            copy = file.add_stream_from_template
            sound = copy(media.stream) if copies else AudioEncoder(file, encoding)
            covers = (x for x in source.streams.video if x.disposition & Disposition.attached_pic)
            if cover := next((x for x in covers if x.name in ("mjpeg", "png")), None):
                picture = next(source.demux(cover))
                picture.stream = copy(cover)
                picture.stream.disposition = Disposition.attached_pic
                file.mux(picture)
            if isinstance(sound, AudioEncoder):
                for samples in conformed(reader.read(whole), encoding.rate, encoding.channels):
                    sound.write(within_full_scale(samples, encoding.rate))
                return sound.finish()
            for packet in media.container.demux(media.stream):
                if packet.pts is not None:
                    packet.pts = packet.dts = packet.pts - round(media.origin / packet.time_base)
                    packet.stream = sound
                    file.mux(packet)


def _replace_id3_chapters(path: Path, marks: list[Any]) -> None:
    """Mutagen sorts frames by size, and some players go by that order, so ids even them out."""
    try:
        tags = id3.ID3FileType(path).tags or id3.ID3()
    except id3.error as error:
        raise AudioError("The tags of this MP3 are damaged, so it takes no chapters.") from error
    titles = [mark["metadata"]["title"] for mark in marks]
    sizes = [len(title.encode("utf-16")) for title in titles]
    ids = [f"{n:05}" + "-" * (max(sizes) - size) for n, size in enumerate(sizes)]
    tags.delall("CHAP")
    for name, mark, title in zip(ids, marks, titles, strict=True):
        tags.add(id3.CHAP(name, mark["start"], mark["end"], sub_frames=[id3.TIT2(1, title)]))
    tags.setall("CTOC", [id3.CTOC("toc", flags=3, child_element_ids=ids[:255])])
    if (version := max(3, tags.version[1])) == 3:
        tags.update_to_v23()
    tags.save(path, v2_version=version)
