"""How the parts of a site are doing."""

from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Q

from aedweb.common.disk import disk_of
from aedweb.jobs.models import ACTIVE, Job, Lane, Worker

LANE_NAMES = {
    Lane.ANALYSIS: "Analyses",
    Lane.WORDS: "Words of hot spots",
    Lane.REPORT: "Reports",
    Lane.RENDER: "Clips and videos",
    Lane.FETCH: "Feeds",
    Lane.LONG: "Training and whole transcripts",
    Lane.BACKGROUND: "Background work",
}


def checks() -> dict[str, bool]:
    # Celery is slow to import, and most commands never need it.
    from aedweb.celery import broker_answers

    try:
        database, worker = True, Worker.objects.alive().exists()
    except DatabaseError:
        database = worker = False
    disk = not any(disk_of(folder).full for folder in (settings.DATA_DIR, settings.MEDIA_ROOT))
    return {"database": database, "disk": disk, "worker": worker, "broker": broker_answers()}


def queue_by_lane() -> list[dict[str, object]]:
    counts = {state.value: Count("pk", filter=Q(state=state)) for state in ACTIVE}
    active = Job.objects.filter(state__in=ACTIVE)
    return [
        {"name": name, **active.filter(lane=lane).aggregate(**counts)}
        for lane, name in LANE_NAMES.items()
    ]


def model_state(source: str) -> tuple[str, str]:
    """A badge's text and tone. Workers on other machines keep models of their own."""
    folder = Path(source).expanduser()
    local = folder.is_dir() or folder.is_absolute() or source.startswith(".")
    if not local:
        folder = settings.MODEL_DIR / "hub" / source.replace("/", "--")
    if any((folder / name).is_file() for name in ("model.safetensors", "model.bin")):
        return "ready", "success"
    return ("missing", "error") if local else ("downloads on first use", "")
