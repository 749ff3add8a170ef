"""Episodes that the library had before their feed listed them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import unquote

from aedweb.analyses.actions import move_to_show
from aedweb.common.forms import plain_text
from aedweb.feeds.addresses import file_name
from aedweb.feeds.models import Entry
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording


def likely_uploaded(entries: Sequence[Entry]) -> list[Entry]:
    """The new entries of a file's very size. Only downloading them tells for sure."""
    sizes = Counter(entry.size for entry in entries)
    if not (new := [entry for entry in entries if entry.size and not entry.pk]):
        return []
    unlisted = Recording.objects.exclude(
        pk__in=Entry.objects.exclude(recording=None).values("recording")
    )
    files = set(unlisted.values_list("size", "filename"))
    had = {size for size, _ in files}
    return [
        x
        for x in new
        if x.size in had
        and (sizes[x.size] == 1 or (x.size, unquote(file_name(x.address))) in files)
    ]


def join_show(recording: Recording, entry: Entry) -> None:
    """Gives it what the feed knows, but for what a person chose."""
    name = PurePath(recording.filename)
    titles = (plain_text(name.stem), plain_text(recording.tags.get("title", "")), "Untitled")
    dates = (
        None,
        date_of(recording.tags, name),
        date_of(recording.tags, PurePath(recording.source)),
    )
    if entry.title and recording.title in titles:
        recording.title = entry.title
    if entry.date and recording.date in dates:
        recording.date = entry.date
    if not recording.show_id:
        move_to_show(Recording.objects.filter(pk=recording.pk), entry.show)
        recording.show = entry.show
    recording.link = recording.link or entry.link
    recording.description = recording.description or entry.description
    recording.save(update_fields=["title", "date", "show", "link", "description"])
