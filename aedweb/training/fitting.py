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
from aedweb.training.models import Training, Trial
from aedweb.training.naming import unused_name
from aedweb.training.sources import Source, library_source
from detection.adapt.label_plan import plan_labels
from detection.core.errors import TrainingError
from detection.core.runtime import Progress
from detection.engines import builtin_weights

if TYPE_CHECKING:
    from detection.adapt.adaptation import Outcome


def start_training(
    recordings: Sequence[Recording], engine: str, name: str = "", show: Show | None = None
) -> Training:
    """Queue the job. Too little ground truth raises `TrainingError` at once."""
    sources = [library_source(recording) for recording in recordings]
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
    sources = [library_source(recording) for recording in training.recordings.order_by("pk")]
    if not sources:
        raise TrainingError("Its recordings have been deleted.")
    outcome = fit(sources, training.engine, run.progress, run.threads)
    with run.finishing():
        # Read again, since its show may have been deleted meanwhile.
        store(outcome, sources, training.name, trainings.get().show)
        trainings.delete()


def fit(
    sources: Sequence[Source],
    engine: str,
    stage: Callable[[str], Progress],
    threads: int | None = None,
) -> "Outcome":
    from detection.adapt.adaptation import adapt_and_test

    machine = runtime(on_download=stage("Downloading the model"), threads=threads)
    examples = [source.example for source in sources]
    return adapt_and_test(builtin_weights(engine), examples, machine, stage)


@transaction.atomic
def store(outcome: "Outcome", sources: Sequence[Source], name: str, show: Show | None) -> Detector:
    weights = replace(outcome.weights, trained_on=tuple(source.sha256 for source in sources))
    detector = Detector.objects.create_from(weights, unused_name(name))
    Trial.objects.create(
        detector=detector,
        titles=[source.title for source in sources],
        seconds=outcome.seconds,
        held_out_seconds=outcome.held_out_seconds,
        changes=[asdict(change) for change in outcome.changes],
        notes=outcome.notes,
    )
    if show:
        set_show_default(show, detector)
    return detector


def default_name(sources: Sequence[Source], engine: str, show: Show | None) -> str:
    return f"{(show.name if show else sources[0].title)[:150]} ({engine})"
