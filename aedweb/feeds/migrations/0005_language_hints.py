"""A feed's language tag was written into its show's language, where it passed for a person's."""

from django.db import migrations


def separate(apps, schema_editor):
    Feed, Entry = (apps.get_model("feeds", name) for name in ("Feed", "Entry"))
    Show, Piece = (apps.get_model("recordings", name) for name in ("Show", "TranscriptPiece"))
    # The next check reads each feed whole, and so learns its tag.
    Feed.objects.update(conditions={})
    for show in Show.objects.exclude(language=""):
        feed, entries = Feed.objects.filter(show=show), Entry.objects.filter(show=show)
        downloads = entries.exclude(recording__source="").exclude(recording__source__contains="/")
        pieces = Piece.objects.filter(recording__in=downloads.values("recording"))
        # Episodes that came in under another language show that someone has changed it.
        changed = pieces.exclude(language__in=["", show.language]).exists()
        if (feed.exists() or entries.exists()) and not changed:
            Show.objects.filter(pk=show.pk).update(language="", language_hint=show.language)
            # That check gives it back if the tag is another.
            feed.update(conditions={"language": show.language})


class Migration(migrations.Migration):
    dependencies = [("feeds", "0004_entry_transcript"), ("recordings", "0007_describe_transcripts")]

    operations = [migrations.RunPython(separate, migrations.RunPython.noop)]
