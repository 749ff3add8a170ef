"""The jobs that give a recording's sentences their embeddings."""

from django.db.models import F, Max, Q, QuerySet

from aedweb.analyses.rebuild import changing
from aedweb.detectors.models import runtime
from aedweb.jobs.models import ACTIVE
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording, TranscriptEmbeddings
from aedweb.recordings.transcripts import load_transcript
from detection.speech.embeddings import Encoder, embed_sentences


def embed_words(run: Run, recording_id: int) -> None:
    """If it has words that are newer than its embeddings."""
    if not (recording := _unembedded().filter(pk=recording_id).first()):
        return
    machine = runtime(on_download=run.progress("Downloading the model"))
    found = embed_sentences(load_transcript(recording), machine, run.progress("Reading the words"))
    stored = {"times": found.times.tobytes(), "vectors": found.vectors.tobytes()}
    with changing(recording), run.committing():
        # Newer words have a job of their own.
        if _unembedded().filter(pk=recording_id, last_piece=recording.last_piece).exists():
            TranscriptEmbeddings(recording.pk, last_piece=recording.last_piece, **stored).save()


def embed_library(run: Run) -> None:
    """Transcripts from an earlier version, or made while the model could not be had."""
    idle = _unembedded().exclude(transcript_job__state__in=ACTIVE)
    for pk in idle.values_list("pk", flat=True):
        embed_words(run, pk)
        run.let_others_in()
    if TranscriptEmbeddings.objects.exists():
        # A search needs the model and will not fetch it, as after a restore on another machine.
        Encoder(runtime(on_download=run.progress("Downloading the model")))


def _unembedded() -> QuerySet:
    worded = Recording.objects.annotate(last_piece=Max("transcript_pieces"))
    behind = Q(embeddings=None, last_piece__gt=0) | Q(embeddings__last_piece__lt=F("last_piece"))
    return worded.filter(behind)
