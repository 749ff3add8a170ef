"""What a file says about itself, in ID3, BWF, RIFF, MP4 or Vorbis tags."""

from pathlib import Path

from detection.audio.media import open_media

# Editors store whole projects in tags, and pictures hide in some.
MOST_TAGS = 50
LONGEST_TAG = 2000
_BINARY = ("id3v2_priv", "metadata_block_picture")


def read_tags(path: Path) -> dict[str, str]:
    """By FFmpeg's names, such as "title" and "date", in lower case."""
    with open_media(path) as media:
        # Ogg keeps them with the stream; elsewhere a stream's title is that of a track.
        own = media.stream.metadata if media.format == "ogg" else {}
        found = {**own, **media.container.metadata}
    tags = {name.lower()[:100]: text.strip()[:LONGEST_TAG] for name, text in found.items()}
    kept = [name for name, text in tags.items() if text and not name.startswith(_BINARY)]
    return {name: tags[name] for name in kept[:MOST_TAGS]}
