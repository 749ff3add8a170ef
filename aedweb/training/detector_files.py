"""A detector as one file, to take to another installation or to `aedweb analyze --detector`."""

import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from django.core.files import File

from aedweb.detectors.models import Detector
from detection.core.errors import ModelError
from detection.core.weights import Weights
from detection.engines import check_weights

MAX_MEGABYTES = 50


def export_detector(detector: Detector) -> bytes:
    replace(detector.weights(), name=detector.name).save(buffer := BytesIO())
    return buffer.getvalue()


def is_detector_file(content: bytes) -> bool:
    try:
        Weights.load(BytesIO(content))
    except ModelError:
        return False
    return True


def import_detector(file: File) -> Detector:
    if file.size > MAX_MEGABYTES * 10**6:
        raise ModelError(f"A detector file is at most {MAX_MEGABYTES} MB, so this is not one.")
    weights = Weights.load(BytesIO(file.read()))
    check_weights(weights)
    if not all(re.fullmatch("[0-9a-f]{64}", sha256) for sha256 in weights.trained_on):
        raise ModelError("This detector file is damaged: its list of recordings is unreadable.")
    return Detector.objects.create_from(weights, weights.name or Path(file.name or "").stem)
