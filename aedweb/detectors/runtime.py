from django.conf import settings

from detection.core.runtime import Progress, Runtime, no_progress


def runtime(*, on_download: Progress = no_progress, threads: int | None = None) -> Runtime:
    return Runtime(
        cache=settings.MODEL_DIR,
        encoder=settings.ENCODER,
        transcriber=settings.TRANSCRIBER,
        threads=threads or settings.CORES,
        on_download=on_download,
    )
