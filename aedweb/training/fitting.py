"""Training a detector, as a job or at once."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from django.db import transaction

from aedweb.detectors.models import Detector, set_show_default
from aedweb.detectors.runtime import runtime
from aedweb.jobs import queue
from aedweb.jobs.models import Lane
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording, Show
from aedweb.training.examples import AnnotatedAudio, from_library
from aedweb.training.models import Training, Trial
from detection.adapt.label_plan import plan_labels
from detection.core.errors import ModelError, TrainingError
from detection.core.runtime import Progress
from detection.core.weights import Weights
from detection.engines import builtin_weights

if TYPE_CHECKING:
    from detection.adapt.adaptation import Outcome

MOST_RECORDINGS = 500


def start_training(
    recordings: Sequence[Recording], engine: str, name: str = "", show: Show | None = None
) -> Training:
    """Queue the job. Too little ground truth raises `TrainingError` at once."""
    if len(recordings) > MOST_RECORDINGS:
        raise TrainingError(f"Choose at most {MOST_RECORDINGS} recordings.")
    sources = [from_library(recording) for recording in recordings]
    plan_labels(builtin_weights(engine), [source.example for source in sources])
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
) -> "Outcome":
    """The outcome is measured against the default of `show`, which it is meant to replace."""
    from detection.adapt.adaptation import adapt_and_test

    machine = runtime(on_download=stage("Downloading the model"), threads=threads)
    examples = [source.example for source in sources]
    return adapt_and_test(builtin_weights(engine), examples, machine, stage, _weights_to_beat(show))


def _weights_to_beat(show: Show | None) -> Weights | None:
    try:
        return Detector.objects.default_for(show).weights() if show else None
    except (ModelError, OSError):
        return None


@transaction.atomic
def store(
    outcome: "Outcome", sources: Sequence[AnnotatedAudio], name: str, show: Show | None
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
