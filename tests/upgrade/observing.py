"""What a site says through its API and pages. It runs inside the old release and the new one."""

from django.contrib.auth.models import User
from django.test import Client

RESULTS = ("events", "hot-spots", "ground-truth", "ground-truth/events")
EXPORTS = "csv json audacity textgrid rttm music-log reaper audition soundbites chapters vtt srt"


def editor():
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="editor"))
    return client


def observe():
    """The status and the body of each address."""
    client, seen = editor(), {}

    def get(url):
        response = client.get(url)
        is_json = not response.streaming and "json" in response["Content-Type"]
        body = response.json() if is_json else response.getvalue().decode("utf-8-sig")
        seen[url] = {"status": response.status_code, "body": body}
        return body

    get("/api/detectors")
    for report in get("/api/reports")["items"]:
        get(f"/api/reports/{report['id']}")
        get(f"/api/reports/{report['id']}/downloads/csv")
    for recording in get("/api/recordings")["items"]:
        get(f"/episodes/{recording['id']}/state")
        for part in (*RESULTS, *(f"exports/{key}" for key in EXPORTS.split())):
            get(f"/api/recordings/{recording['id']}/{part}")
    return seen
