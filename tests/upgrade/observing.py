"""What a site says through its API and pages. It runs inside the old releases and the new one."""

import hashlib

from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client

RESULTS = ["events", "hot-spots", "ground-truth", "ground-truth/events"]
EXPORTS = "csv json audacity textgrid rttm music-log reaper audition soundbites chapters vtt srt"
LATER_RESULTS = ["passages", "chapters", "videos"]
LATER_EXPORTS = " timestamps show-notes txt reaper?starred=true"
LATER_LISTS = ["systems", "totals?by=show&show=Garden", "totals?by=month&show=Harbour"]
SEARCHES = ["Fjærland", "rye", "bread", "rabbits", "story"]


def logged_in(username="editor"):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username=username))
    return client


def observe(version):
    """The status and the body of each address that the release of this version had."""
    client, seen, later = logged_in(), {}, version != "0.1"

    def get(url):
        response = client.get(url)
        if response["Content-Type"] == "video/mp4":
            body = hashlib.sha256(response.getvalue()).hexdigest()
        elif not response.streaming and "json" in response["Content-Type"]:
            body = response.json()
        else:
            body = response.getvalue().decode("utf-8-sig")
        seen[url] = {"status": response.status_code, "body": body}
        return body

    get("/api/detectors")
    for report in get("/api/reports")["items"]:
        get(f"/api/reports/{report['id']}")
        get(f"/api/reports/{report['id']}/downloads/csv")
    exports = [f"exports/{key}" for key in (EXPORTS + LATER_EXPORTS * later).split()]
    for recording in get("/api/recordings")["items"]:
        get(f"/episodes/{recording['id']}/state")
        for part in (*RESULTS, *LATER_RESULTS * later, *exports):
            found = get(f"/api/recordings/{recording['id']}/{part}")
            for video in found.get("items", []) if part == "videos" else []:
                get(f"/api/videos/{video['id']}/file")
    if later:
        for address in (*LATER_LISTS, *(f"search?q={words}" for words in SEARCHES)):
            get(f"/api/{address}")
        for person in get("/api/people")["items"]:
            get(f"/api/people/{person['id']}/programmes")
            get(f"/api/people/{person['id']}/suggestions")
        for feed in get("/api/feeds")["items"]:
            get(f"/api/feeds/{feed['id']}/entries")
    return seen


def episode(pk):
    return logged_in().get(f"/episodes/{pk}/state").json()["result"]


def thresholds(pk):
    return {row["label"]: row["value"] for row in episode(pk)["thresholds"]}


@transaction.atomic
def undo_edits(pk=4):
    """The interview after each step that its editor can take back, of one kind after another."""
    client, steps = logged_in(), []
    for change in ("undo", "undo-words", "undo-speakers"):
        url, result = f"/episodes/{pk}/changes/{change}", episode(pk)
        while (answer := client.post(url, {"revision": result["revision"]})).status_code == 200:
            result = answer.json()["result"]
            steps.append(
                {
                    "speakers": [speaker["name"] for speaker in result["speakers"]],
                    "count": result["speakerCount"],
                    "text": " ".join(sentence[2] for sentence in result["sentences"]),
                    "labels": sorted({event[2] for event in result["events"]}),
                }
            )
    transaction.set_rollback(True)
    return steps
