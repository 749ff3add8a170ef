"""Training a detector, as a job or at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from django.core.files import File
from django.db import transaction

from aedweb.common.forms import plain_text
from aedweb.detectors.models import Detector, runtime, set_show_default
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.files import sha256_of
from aedweb.recordings.models import Recording, Show
from aedweb.training.models import Training, Trial
from aedweb.truth.annotations import ParsedAnnotations, labels_in
from aedweb.truth.labels import spellings_in_use
from aedweb.truth.store import truth_of, uploaded_part
from detection.adaptation import Adaptation, adapt_and_test, plan_labels
from detection.annotations import read_annotations
from detection.core.errors import ModelError, TrainingError
from detection.core.labels import Spellings
from detection.core.runtime import Progress
from detection.core.weights import Weights
from detection.engines import builtin_weights
from detection.engines.base import Example

MOST_RECORDINGS = 500


@dataclass(frozen=True)
class AnnotatedAudio:
    """A recording with ground truth, from the library or from files, to learn from."""

    title: str
    sha256: str
    example: Example


def from_library(recording: Recording) -> AnnotatedAudio:
    if (truth := truth_of(recording)) is None:
        raise TrainingError(
            f"“{recording}” has no ground truth. Upload annotations, or correct its timeline."
        )
    truth.respell(Spellings())
    path = Path(recording.original.path)
    example = Example(lambda: _blocks(path), truth.events, truth.coverage)
    return AnnotatedAudio(recording.title, recording.sha256, example)


def from_files(
    audio: Path, truth: Path, show: Show | None, unit: str | None = None
) -> AnnotatedAudio:
    """The file is read as its upload to `show` would be, with the preview's first answers."""
    from detection.audio.decode import probe

    title, duration = plain_text(audio.stem), probe(audio).duration
    recording = Recording(title=title, filename=audio.name, show=show, duration=duration)
    annotations = read_annotations(truth, unit, duration=duration)
    if not (parsed := ParsedAnnotations.of(recording, annotations, None)):
        raise TrainingError(f"{truth} covers several recordings, none named like {audio.name}.")
    part = uploaded_part(parsed, labels_in(parsed.mapping), parsed.spans)
    end = duration or max((event.span.end for event in part.events), default=0.0)
    example = Example(lambda: _blocks(audio), part.events, part.coverage.cut(end))
    with audio.open("rb") as file:
        return AnnotatedAudio(title, sha256_of(File(file)), example)


def _examples(sources: Sequence[AnnotatedAudio]) -> list[Example]:
    """One label is learned once, however the sources spell it."""
    spell = spellings_in_use()
    return [
        Example(x.blocks, spell.of_events(x.events), spell.of_coverage(x.coverage))
        for x in (source.example for source in sources)
    ]


def _blocks(path: Path) -> Iterable[np.ndarray]:
    from detection.audio.decode import AudioStream

    return AudioStream(path)


def start_training(
    recordings: Sequence[Recording], engine: str, name: str = "", show: Show | None = None
) -> Training:
    """Queue the job. Too little ground truth raises `TrainingError` at once."""
    if len(recordings) > MOST_RECORDINGS:
        raise TrainingError(f"Choose at most {MOST_RECORDINGS} recordings.")
    sources = [from_library(recording) for recording in recordings]
    plan_labels(builtin_weights(engine), _examples(sources))
    name = name or default_name(sources, engine, show)
    with transaction.atomic():
        job = queue.enqueue(train, title=f"Train {name}", lane=Lane.LONG)
        training = Training.objects.create(name=name, engine=engine, show=show, job=job)
        training.recordings.set(recordings)
    return training


def train(run: Run) -> None:
    trainings = Training.objects.filter(job=run.job)
    if (training := trainings.first()) is None:
        raise Superseded
    sources = [from_library(recording) for recording in training.recordings.order_by("pk")]
    if not sources:
        raise TrainingError("Its recordings have been deleted.")
    outcome = fit(sources, training.engine, training.show, run.progress, run.threads)
    with run.finishing():
        # Read again, since its show may have been deleted meanwhile.
        store(outcome, sources, training.name, trainings.get().show)
        trainings.delete()


def fit(
    sources: Sequence[AnnotatedAudio],
    engine: str,
    show: Show | None,
    stage: Callable[[str], Progress],
    threads: int | None = None,
) -> Adaptation:
    """The outcome is measured against the default of `show`, which it is meant to replace."""
    machine = runtime(on_download=stage("Downloading the model"), threads=threads)
    examples = _examples(sources)
    return adapt_and_test(builtin_weights(engine), examples, machine, stage, _weights_to_beat(show))


def _weights_to_beat(show: Show | None) -> Weights | None:
    try:
        return Detector.objects.default_for(show).weights() if show else None
    except (ModelError, OSError):
        return None


@transaction.atomic
def store(
    outcome: Adaptation, sources: Sequence[AnnotatedAudio], name: str, show: Show | None
) -> Detector:
    weights = replace(outcome.weights, trained_on=tuple(source.sha256 for source in sources))
    detector = Detector.objects.create_from(weights, name)
    notes = list(outcome.notes)
    if show and outcome.loses:
        notes.append(
            f"It has not become the default of “{show}”: on the held-out time its mean F1 is"
            f" {outcome.mean_f1:.3f}, and “{Detector.objects.default_for(show)}” has"
            f" {outcome.rival_f1:.3f}. To use it anyway, choose “Make a show's default” in its"
            " menu on the Detectors page."
        )
    elif show:
        set_show_default(show, detector)
    Trial.objects.create(
        detector=detector,
        titles=[source.title for source in sources],
        seconds=outcome.seconds,
        held_out_seconds=outcome.held_out_seconds,
        changes=[asdict(change) for change in outcome.changes],
        notes=notes,
    )
    return detector


def default_name(sources: Sequence[AnnotatedAudio], engine: str, show: Show | None) -> str:
    return f"{(show.name if show else sources[0].title)[:150]} ({engine})"
