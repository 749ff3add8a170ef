"""What the upgrade tests do within the upgraded site's own process."""

import hashlib
import secrets
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Value
from django.db.models.functions import Replace
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from aedweb.api.models import Token
from aedweb.detectors.models import Detector
from aedweb.feeds.models import Entry, Feed
from aedweb.jobs.models import ACTIVE, Job
from aedweb.jobs.queue import enqueue_scheduled
from tests.feeds.podcast_host import PodcastHost
from tests.support.audio import tones, write_wav
from tests.support.factories import run_jobs
from tests.upgrade.observing import logged_in, observe, thresholds, undo_edits

PAGES = (
    "/ /shows/ /shows/1/ /shows/1/settings/ /shows/1/videos/ /hot-spots/ /detectors/ /reports/"
    " /status/ /people/"
)
LATER_PAGES = (
    " /sounds/ /sounds/1/ /sounds/2/ /sounds/3/ /feeds/1/ /people/1/ /reports/systems/"
    " /reports/thresholds/1/ /reports/thresholds/2/ /reports/thresholds/3/ /episodes/1/videos/"
)


def first_look(version):
    seen, client = observe(version), logged_in()
    urls = (PAGES + LATER_PAGES * (version != "0.1")).split()
    for page, listed in (("episodes", "recordings"), ("reports", "reports")):
        urls += [f"/{page}/{row['id']}/" for row in seen[f"/api/{listed}"]["body"]["items"]]
    pages = {url: client.get(url) for url in urls}
    return seen | {
        "pages": {url: {"status": x.status_code, "body": x.text} for url, x in pages.items()},
        "undone": undo_edits() if version != "0.1" else None,
        "tokens": list(Token.objects.values_list("digest", "prefix", "name", "user__username")),
        "detectors": [
            [x.pk, x.sha256, x.rules.thresholds, [row.show.name for row in x.show_defaults.all()]]
            for x in Detector.objects.all()
        ],
    }


def catch_up(version):
    """What the background jobs make of the library, with no analysis run again."""
    Job.objects.filter(state__in=ACTIVE).update(not_before=now() + timedelta(days=1))
    enqueue_scheduled()
    run_jobs()
    client = logged_in()
    example = client.get("/api/recordings/3/events?label=jingle").json()["items"][0]
    page = client.post("/episodes/3/find-sound", {x: example[x] for x in ("start", "end")}).url
    run_jobs()
    client.post(f"{page}label", {"label": "Found"})
    run_jobs()
    return {
        "hits": client.get("/api/search", {"q": '"trees last year"'}).json()["items"],
        "events": client.get(reverse("search:sounds"), {"label": "jingle"}).text.count("spot-meta"),
        "is indexing": "still being indexed" in client.get(reverse("search:words")).text,
        "page": client.get(page).text,
        "repeats": [[pk, start] for pk in range(1, 5) for start, *_ in _events(pk, "Found")],
    }


def work_on(version):
    """The waiting jobs, then one more of each kind of work, through the old token."""
    secret = secrets.token_urlsafe()
    # The token's own secret is not kept, so it gets another, hashed as the release did.
    Token.objects.update(digest=hashlib.sha256(secret.encode()).hexdigest())
    api = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {secret}"})
    with write_wav(Path("new.wav"), tones(3)).open("rb") as file:
        uploaded = api.post("/api/recordings", {"file": file, "show": "Jingles"}).json()
    with closing(PodcastHost()) as host:
        _stand_in_for_the_feed(host)
        run_jobs()
        again = api.post("/api/recordings/1/analyse?detector=1").status_code
        run_jobs()
        seen = observe(version) | {"uploaded": uploaded, "analysed again": again}
        if version != "0.1":
            seen |= {"relabelled": [_relabel("Ident"), _relabel("")], **_put_thresholds_back(api)}
    unfinished = Job.objects.exclude(state__in=["done", "cancelled"])
    return seen | {"unfinished": list(unfinished.values_list("title", "state", "error"))}


def _stand_in_for_the_feed(host):
    """The release subscribed to a server that is gone, and whose port may be another's now."""
    host.publish(3, 2, 1)
    settings.FEED_PRIVATE_HOSTS = [host.name]
    for address in Feed.objects.values_list("address", flat=True):
        moved = Replace("address", Value(address.split("/")[2]), Value(host.name))
        for model in (Feed, Entry):
            model.objects.update(address=moved)


def _events(pk, *labels):
    events = logged_in().get(f"/api/recordings/{pk}/events").json()["items"]
    return [[x["start"], x["end"], x["label"]] for x in events if x["label"] in labels]


def _relabel(label):
    logged_in().post("/sounds/1/label", {"label": label})
    run_jobs()
    return _events(3, "Station ID", "Ident")


def _put_thresholds_back(api, pk=5):
    wanted = {"recordings": [pk], "detectors": [1]}
    report = api.post("/api/reports", wanted, content_type="application/json").json()["id"]
    run_jobs()
    warnings, steps = api.get(f"/api/reports/{report}").json()["warnings"], []
    for search in (2, 1):
        logged_in().post(f"/reports/thresholds/{search}/undo/")
        run_jobs()
        steps.append(thresholds(pk))
    return {"warnings": warnings, "put back": steps}
