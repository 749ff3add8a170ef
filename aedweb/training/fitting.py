"""Training a detector, as a job or at once."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction

import detection
from aedweb.detectors.models import Detector, runtime, set_show_default
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording, Show
from aedweb.training.models import Training, Trial
from aedweb.truth.annotations import ParsedAnnotations, labels_in, spellings_in_use
from aedweb.truth.store import truth_of, uploaded_part
from detection.adaptation import NOTICEABLE, TrainedDetector, plan_labels
from detection.annotations import read_annotations
from detection.core.detector import Weights
from detection.core.errors import ModelError, TrainingError
from detection.core.runtime import Progress
from detection.engines import Example, builtin_weights

MOST_RECORDINGS = 500


class AnnotatedAudio(NamedTuple):
    """A recording with ground truth, from the library or from files, to learn from."""

    title: str
    audio: Path
    truth: Any


def from_library(recordings: Iterable[Recording]) -> list[AnnotatedAudio]:
    sources, spell = [], spellings_in_use()
    for recording in recordings:
        if (truth := truth_of(recording)) is None:
            raise TrainingError(
                f"“{recording}” has no ground truth. Upload annotations, or correct its timeline."
            )
        truth.respell(spell)
        sources.append(AnnotatedAudio(recording.title, recording.original_path(), truth))
    return sources


def as_uploaded(source: AnnotatedAudio, show: Show | None, unit: str | None) -> AnnotatedAudio:
    """Its truth file is read as an upload to `show` would be, with the preview's first answers."""
    from detection.audio.decode import probe

    (title, audio, truth), duration = source, probe(source.audio)
    recording = Recording(title=title, filename=audio.name, show=show, duration=duration)
    annotations = read_annotations(truth, unit, duration=duration)
    if not (parsed := ParsedAnnotations.of(recording, annotations, None)):
        raise TrainingError(f"{truth} covers several recordings, none named like {audio.name}.")
    return source._replace(truth=uploaded_part(parsed, labels_in(parsed.mapping), parsed.spans))


def start_training(
    recordings: Sequence[Recording], engine: str, name: str = "", show: Show | None = None
) -> Training:
    """Queue the job. Too little ground truth raises `TrainingError` at once."""
    if len(recordings) > MOST_RECORDINGS:
        raise TrainingError(f"Choose at most {MOST_RECORDINGS} recordings.")
    sources = from_library(recordings)
    without_audio = [Example(list, x.truth.events, x.truth.coverage) for x in sources]
    plan_labels(builtin_weights(engine), without_audio)
    name = name or default_name(sources, engine, show)
    with transaction.atomic():
        job = queue.enqueue(train, title=f"Train {name}", lane=Lane.LONG)
        training = Training.objects.create(name=name, engine=engine, show=show, job=job)
        training.recordings.set(recordings)
    return training


def train(run: Run) -> None:
    trainings = Training.objects.filter(job=run.job)
    training = trainings.get()
    if not (sources := from_library(training.recordings.order_by("pk"))):
        raise TrainingError("Its recordings have been deleted.")
    outcome = fit(sources, training.engine, training.show, run.progress, run.threads)
    for recording in training.recordings.all():
        recording.original_path()  # It may have changed meanwhile.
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
    unit: str | None = None,
) -> TrainedDetector:
    """The outcome is measured against the default of `show`, which it is meant to replace."""
    # The page and the command show the warnings themselves.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return detection.train(
            [source.audio for source in sources],
            [source.truth for source in sources],
            detector=engine,
            baseline=_weights_to_beat(show),
            unit=unit,
            runtime=runtime(threads=threads),
            progress=stage,
        )


def _weights_to_beat(show: Show | None) -> Weights | None:
    try:
        return Detector.objects.default_for(show).weights() if show else None
    except (ModelError, OSError):
        return None


@transaction.atomic
def store(
    outcome: TrainedDetector, sources: Sequence[AnnotatedAudio], name: str, show: Show | None
) -> Detector:
    detector, notes = Detector.objects.create_from(outcome, name), list(outcome.notes)
    if show and outcome.mean_f1 < outcome.baseline_f1 - NOTICEABLE:
        notes.append(
            f"It has not become the default of “{show}”: on the held-out time its mean F1 is"
            f" {outcome.mean_f1:.3f}, and “{Detector.objects.default_for(show)}” has"
            f" {outcome.baseline_f1:.3f}. To use it anyway, choose “Make a show's default” in its"
            " menu on the Detectors page."
        )
    elif show:
        set_show_default(show, detector)
    Trial.objects.create(
        detector=detector,
        titles=[source.title for source in sources],
        seconds=outcome.seconds,
        held_out_seconds=outcome.held_out_seconds,
        changes=outcome.held_out,
        notes=notes,
    )
    return detector


def default_name(sources: Sequence[AnnotatedAudio], engine: str, show: Show | None) -> str:
    return f"{(show.name if show else sources[0].title)[:150]} ({engine})"
