from importlib.metadata import version

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from aedweb.common.disk import disk_of
from aedweb.jobs.models import Job, State, Worker
from aedweb.operations import health
from aedweb.recordings.models import Recording

LISTED_FAILURES = 10


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Pages work without a worker, a broker or free disk, so only `?strict` fails for those."""
    checks = health.checks()
    state = "ok" if all(checks.values()) else "degraded" if checks["database"] else "down"
    passes = state == "ok" or (state == "degraded" and "strict" not in request.GET)
    return JsonResponse({"status": state, **checks}, status=200 if passes else 503)


@require_safe
def status(request: HttpRequest) -> HttpResponse:
    models = {"Encoder": settings.ENCODER, "Transcriber": settings.TRANSCRIBER}
    context = {
        "checks": health.checks(),
        "workers": Worker.objects.alive().order_by("started_at"),
        "lanes": health.queue_by_lane(),
        "running": Job.objects.filter(state=State.RUNNING).order_by("started_at"),
        "failed": Job.objects.filter(state=State.FAILED).order_by("-id")[:LISTED_FAILURES],
        "disk": disk_of(settings.MEDIA_ROOT),
        "library": Recording.objects.aggregate(
            count=Count("pk"), seconds=Sum("duration", default=0.0), bytes=Sum("size", default=0)
        ),
        "models": [(role, source, *health.model_state(source)) for role, source in models.items()],
        "database": connection.display_name,
        # Only the kind: the address may hold a password.
        "broker": "Redis" if settings.BROKER_URL.startswith("redis") else "Embedded",
        "version": version("aedweb"),
    }
    return render(request, "operations/status.html", context)
