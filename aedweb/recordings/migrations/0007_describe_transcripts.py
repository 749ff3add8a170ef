"""Earlier words are Whisper's. A transcript that had all talk now covers its whole recording."""

from django.db import migrations

from detection.core.events import Span, subtract_spans, total_seconds


def describe_transcripts(apps, schema_editor):
    """Otherwise the next analysis would have the pauses transcribed, and so all talk again."""
    Piece, Event = (
        apps.get_model("recordings", "TranscriptPiece"),
        apps.get_model("analyses", "Event"),
    )
    Piece.objects.update(made_by=["Whisper"])
    recordings = apps.get_model("recordings", "Recording").objects.exclude(duration=None)
    for pk, duration in recordings.values_list("pk", "duration"):
        pieces = Piece.objects.filter(recording=pk, outdated=False).values_list("pk", "spans")
        if not (spans := dict(pieces)):
            continue
        known = [Span(*span) for own in spans.values() for span in own]
        events = Event.objects.filter(analysis__recording=pk, analysis__is_current=True)
        speech = events.filter(label="speech").exclude(correction="removed")
        talk = [Span(*row) for row in speech.values_list("start", "end")]
        if talk and total_seconds(subtract_spans(talk, known)) <= 0.02 * total_seconds(talk):
            rest = [[x.start, x.end] for x in subtract_spans([Span(0, duration)], known)]
            Piece.objects.filter(pk=max(spans)).update(spans=sorted(spans[max(spans)] + rest))


class Migration(migrations.Migration):
    dependencies = [("recordings", "0006_transcript_origins"), ("analyses", "0017_namesakes")]

    operations = [migrations.RunPython(describe_transcripts, migrations.RunPython.noop)]
