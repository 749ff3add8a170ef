"""The Status page and the health check."""

from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from aedweb.common.errors import disk_of
from aedweb.jobs.models import ACTIVE, Job, Lane, State, Worker
from aedweb.recordings.models import FAULTS, Recording, Reference, Show
from detection.core.transcript import USUAL
from detection.speech.transcribers import model_for

LISTED_FAILURES = 10


def _checks() -> dict[str, bool]:
    # Celery is slow to import, and most commands never need it.
    from aedweb.celery import broker_answers

    try:
        database, worker = True, Worker.objects.alive().exists()
    except DatabaseError:
        database = worker = False
    disk = not any(disk_of(folder).full for folder in (settings.DATA_DIR, settings.MEDIA_ROOT))
    return {"database": database, "disk": disk, "worker": worker, "broker": broker_answers()}


def _model_state(source: str) -> tuple[str, str]:
    """A badge's text and tone. Workers on other machines keep models of their own."""
    folder = Path(source).expanduser()
    local = folder.is_dir() or folder.is_absolute() or source.startswith(".")
    if not local:
        folder = settings.MODEL_DIR / "hub" / source.replace("/", "--")
    if any((folder / name).is_file() for name in ("model.safetensors", "model.bin")):
        return "ready", "success"
    return ("missing", "error") if local else ("downloads on first use", "")


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Pages work without a worker, a broker or free disk, so only `?strict` fails for those."""
    results = _checks()
    state = "ok" if all(results.values()) else "degraded" if results["database"] else "down"
    passes = state == "ok" or (state == "degraded" and "strict" not in request.GET)
    return JsonResponse({"status": state, **results}, status=200 if passes else 503)


def status(request: HttpRequest) -> HttpResponse:
    models = {"Encoder": settings.ENCODER, "Sentences": settings.EMBEDDER}
    for quality in sorted({USUAL, *Show.objects.values_list("quality", flat=True)}, reverse=True):
        for name, code in (("English", "en"), ("Other languages", "")):
            models[f"{name}, {quality}"] = settings.TRANSCRIBER or model_for(code, quality)
    active = Job.objects.filter(state__in=ACTIVE)
    counts = {state.value: Count("pk", filter=Q(state=state)) for state in ACTIVE}
    faulty = Reference.objects.select_related("recording").order_by("pk")
    context = {
        "checks": _checks(),
        "workers": Worker.objects.alive().order_by("started_at"),
        "lanes": [(x.label, active.filter(lane=x).aggregate(**counts)) for x in Lane],
        "running": Job.objects.filter(state=State.RUNNING).order_by("started_at"),
        "failed": Job.objects.filter(state=State.FAILED).order_by("-id")[:LISTED_FAILURES],
        "disk": disk_of(settings.MEDIA_ROOT),
        "library": Recording.objects.aggregate(
            count=Count("pk"),
            seconds=Sum("duration", default=0.0),
            bytes=Sum("size", default=0, filter=Q(reference=None)),
            in_place=Count("reference"),
        ),
        "faults": [(text, faulty.filter(fault=fault)) for fault, text in FAULTS.items()],
        "models": [(role, source, *_model_state(source)) for role, source in models.items()],
        "database": connection.display_name,
        # Only the kind: the address may hold a password.
        "broker": "Redis" if settings.BROKER_URL.startswith("redis") else "Embedded",
        "version": version("aedweb"),
    }
    return render(request, "operations/status.html", context)
