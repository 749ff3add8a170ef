"""Which of a file's sound tracks make up its sound.

Microphones and a desktop's sound belong together. Languages, commentaries and another mix of the
same programme are alternatives, of which only the main one is heard.
"""

import av
from av.container import InputContainer
from av.stream import Disposition

from detection.core.errors import AudioError

_FOR_SOME_LISTENERS = (
    Disposition.comment
    | Disposition.descriptions
    | Disposition.dub
    | Disposition.hearing_impaired
    | Disposition.karaoke
    | Disposition.visual_impaired
)
# Finished programmes are delivered in these; nobody records a microphone in one.
_DELIVERY_CODECS = {"ac3", "dca", "eac3", "mlp", "truehd"}
_NO_LANGUAGE = ("", "und", "unk", "zxx")
_SAME_START = 2.0


def tracks_to_mix(container: InputContainer) -> list[av.AudioStream]:
    """The main track, then those that belong with it."""
    if not container.streams.audio:
        kind = "video" if container.streams.video else "file"
        raise AudioError(f"This {kind} has no sound: it holds no audio track.")
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    if not tracks:
        raise AudioError("The audio track uses a codec that cannot be decoded.")
    best = container.streams.best("audio")
    main = next((track for track in tracks if best and track.index == best.index), tracks[0])
    others = [track for track in tracks if track is not main and not _is_alternative(track, main)]
    if container.format.name in ("mpeg", "mpegts"):
        others = [track for track in others if _is_same_programme(track, main)]
    return [main, *others]


def describe_choice(container: InputContainer) -> tuple[str, ...]:
    """A warning, if any track is left out."""
    every = container.streams.audio
    heard = {track.index for track in tracks_to_mix(container)}
    if len(heard) == len(every):
        return ()
    names: dict[bool, list[str]] = {True: [], False: []}
    for number, track in enumerate(every, 1):
        detail = _language(track) or (track.codec_context.name if track.codec_context else "")
        names[track.index in heard].append(f"track {number} ({detail or 'unknown codec'})")
    return (
        f"This file has alternative sound tracks. Used: {', '.join(names[True])}. "
        f"Left out: {', '.join(names[False])}.",
    )


def _is_alternative(track: av.AudioStream, main: av.AudioStream) -> bool:
    languages = {_language(track), _language(main)} - {""}
    codecs = {track.codec_context.name, main.codec_context.name}
    fewer, more = sorted((track.channels, main.channels))
    return (
        len(languages) > 1
        or bool(track.disposition & _FOR_SOME_LISTENERS)
        or (len(codecs) > 1 and bool(codecs & _DELIVERY_CODECS))
        or (fewer >= 2 and more >= 6)
    )


def _is_same_programme(track: av.AudioStream, main: av.AudioStream) -> bool:
    """A broadcast carries other stations, and tracks that take over later. It tags languages."""
    apart = abs((track.start_time or 0) - (main.start_time or 0)) * (main.time_base or 0)
    return not _language(track) and len(main.container.streams.video) <= 1 and apart < _SAME_START


def _language(track: av.AudioStream) -> str:
    language = (track.language or "").lower()
    return "" if language in _NO_LANGUAGE else language
