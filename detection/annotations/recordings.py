"""Telling which of the recordings that a file names is meant."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

# Only these are cut off, because names such as "2024.05.01" or "ep.12" have dots of their own.
_EXTENSION = re.compile(
    r"\.(aac|aiff?|avi|flac|m4[abv]|mk[av]|mov|mp[234g]|og[agv]|opus|sph|ts|wav|webm|wma"
    r"|csv|eaf|json|rttm|segments|srt|textgrid|trs|tsv|txt|vtt|xlsx)$"
)


def is_file_name(text: str) -> bool:
    return bool(_EXTENSION.search(text.casefold()))


def bare_name(name: str) -> str:
    """A name without folders, extension, case or the choice between spaces and underscores."""
    last = re.split(r"[/\\]", unquote(name).strip())[-1]
    folded = unicodedata.normalize("NFC", last).casefold()
    return re.sub(r"[\s_]+", "_", _EXTENSION.sub("", folded))


def without_upload_prefix(bare: str) -> str:
    """Label Studio puts eight hex digits before the name of an uploaded file."""
    return re.sub(r"^[0-9a-f]{8}-", "", bare)


def match_recording(recordings: Sequence[str], names: Iterable[str]) -> str | None:
    """The one of `recordings` that goes by any of `names`; `None` if none or several do."""
    given = set(names)
    wanted = {bare_name(name) for name in given}
    bare = {recording: bare_name(recording) for recording in recordings}
    for matches in (
        [recording for recording in recordings if recording in given],
        [recording for recording in recordings if bare[recording] in wanted],
        [each for each in recordings if without_upload_prefix(bare[each]) in wanted],
    ):
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None
