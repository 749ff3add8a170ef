"""What the upgrade tests do within the upgraded site's own process."""

import hashlib
import secrets
from datetime import timedelta
from pathlib import Path

from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from aedweb.api.models import Token
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job
from aedweb.jobs.queue import enqueue_scheduled
from aedweb.recordings.models import Recording
from aedweb.sounds.repeats import start_search
from detection.core.events import Span
from tests.support.audio import tones, write_wav
from tests.support.factories import run_jobs
from tests.upgrade.observing import editor, observe

PAGES = ("", "shows/", "shows/1/", "hot-spots/", "detectors/", "reports/", "status/")


def first_look():
    pages = [*PAGES, *(f"{kind}/{pk}/" for kind in ("episodes", "reports") for pk in range(1, 6))]
    client = editor()
    return observe() | {
        "pages": {page: client.get(f"/{page}").status_code for page in pages},
        "tokens": list(Token.objects.values_list("digest", "prefix", "name", "user__username")),
        "detectors": [
            [x.pk, x.sha256, x.rules.thresholds, [row.show.name for row in x.show_defaults.all()]]
            for x in Detector.objects.all()
        ],
    }


def catch_up():
    """What the background jobs make of the library, with no analysis run again."""
    Job.objects.filter(state__in=ACTIVE).update(not_before=now() + timedelta(days=1))
    enqueue_scheduled()
    run_jobs()
    client, jingles = editor(), Recording.objects.get(pk=3)
    example = jingles.analyses.current().get().events.filter(label="jingle").first()
    search = start_search(jingles, Span(example.start, example.end))
    run_jobs()
    search.refresh_from_db()
    return {
        "hits": client.get("/api/search", {"q": '"trees last year"'}).json()["items"],
        "events": client.get(reverse("search:sounds"), {"label": "jingle"}).text.count("spot-meta"),
        "is indexing": "still being indexed" in client.get(reverse("search:words")).text,
        "searched": search.searched,
        "repeats": list(search.repeats.order_by("start").values_list("recording", "start")),
    }


def work_on():
    """The waiting jobs, then one more of each kind of work, through the old token."""
    secret = secrets.token_urlsafe()
    # The token's own secret is not kept, so it gets another, hashed as the release did.
    Token.objects.update(digest=hashlib.sha256(secret.encode()).hexdigest())
    api = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {secret}"})
    run_jobs()
    with write_wav(Path("new.wav"), tones(3)).open("rb") as file:
        uploaded = api.post("/api/recordings", {"file": file, "show": "Jingles"}).json()
    again = api.post("/api/recordings/1/analyse?detector=1").status_code
    run_jobs()
    failed = list(Job.objects.filter(state="failed").values_list("title", "error"))
    return observe() | {"uploaded": uploaded, "analysed again": again, "failed": failed}
