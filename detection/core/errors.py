"""Errors whose message names the cause and can be shown to a user as it is."""


class DetectionError(Exception):
    """The root of every error that this library raises on purpose."""


class AudioError(DetectionError):
    """A media file is refused or cannot be decoded."""


class ModelError(DetectionError):
    """A model, detector file or evidence file cannot be fetched or loaded."""


class AnnotationError(DetectionError):
    """An annotation file cannot be read."""


class TrainingError(DetectionError):
    """The examples are not enough to fit a detector."""
