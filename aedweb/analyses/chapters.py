"""Brings the chapters' rows in line with what was found, or with the starts that people chose."""

from aedweb.analyses.models import Chapter
from aedweb.analyses.rows import RowChanges
from aedweb.recordings.models import Recording
from detection.interpret.chapters import find_chapters
from detection.interpret.talk import Talk


def chapter_changes(recording: Recording, talk: Talk) -> RowChanges:

    stored = {row.start: row for row in recording.chapters.all()}
    pinned = any(row.pinned for row in stored.values())
    changes = RowChanges(Chapter, ["recording_id", "start", "end", "title", "pinned", "titled"])
    for chapter in find_chapters(talk, starts=list(stored) if pinned else None):
        row = stored.pop(chapter.span.start, None)
        titled = bool(row and row.titled)
        title = row.title if row and titled else chapter.title
        values = (recording.pk, chapter.span.start, chapter.span.end, title, pinned, titled)
        if row is None:
            changes.new.append(values)
        elif (row.end, row.title) != (chapter.span.end, title):
            changes.changed.append((*values, row.pk))
    changes.gone = [row.pk for row in stored.values() if not row.pinned]
    return changes
