"""Uses a release as people would, and packs what it stored and said into `VERSION.tar.xz`.

    git worktree add ../released 6e6e964
    PYTHONPATH=../released python tests/upgrade/write_release.py

The archive holds `data` (a data folder), `backup.zip`, `detectors/*.npz`, `audio`, and
`expected.json`. It has no secret key, session or usable password, and its token is thrown away.
"""

import json
import lzma
import os
import secrets
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import django

RELEASES = {"b225575": "0.1", "6e6e964": "0.2"}
LOOK = {"background": "#102030", "accent": "#ffcc00", "shape": "square"}
SYSTEM = "onset,offset,event_label,score\n0,4,music,0.9\n5,8.5,jingle,0.6\n20,22,jingle,0.2\n"
JSON = {"content_type": "application/json"}


class Visitor:
    def __init__(self, folder, version):
        from django.contrib.auth.models import User
        from observing import logged_in

        from aedweb.accounts.access import set_read_only
        from aedweb.api.models import issue_token

        self.folder, self.version = folder, version
        token = issue_token(User.objects.create_superuser("editor"), "Nightly script")
        set_read_only(User.objects.create_user("reader"), True)
        self.client = logged_in()
        self.headers = {"Authorization": f"Bearer {token}"}

    def api(self, path, data=None, **options):
        response = self.client.post(f"/api/{path}", data, headers=self.headers, **options)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def items(self, path):
        return self.client.get(f"/api/{path}").json()["items"]

    def post(self, url, **data):
        response = self.client.post(url, data)
        assert response.status_code < 400, response.text[-900:]
        return response.get("Location")

    def upload(self, name, script, *, truth=False, **fields):
        from programmes import write_programme

        path = write_programme(self.folder / "audio" / f"{name}.opus", script, len(name))
        pk = self.api("recordings", {"file": path.open("rb"), **fields})["id"]
        if truth:
            self.api(f"recordings/{pk}/ground-truth", {"file": path.with_suffix(".txt").open("rb")})
        return pk

    def report(self, recordings, *detectors, **more):
        wanted = {"recordings": recordings, "detectors": detectors, **more}
        return self.api("reports", wanted, **JSON)["id"]

    def page(self, pk):
        from aedweb.recordings.models import Recording
        from tests.support.episodes import Editor

        run_jobs()
        return Editor(self.client, Recording.objects.get(pk=pk))


def run_jobs():
    from tests.support import factories

    factories.run_jobs()


def edit_everything(visitor):
    from programmes import SLOWER_TALK, TALK

    script = TALK if visitor.version == "0.1" else SLOWER_TALK
    pk = visitor.upload("edited", script, title="Café <garden> 園", show="Garden")
    visitor.page(pk)
    visitor.api(f"recordings/{pk}/transcribe")
    page = visitor.page(pk)
    page.change("set-threshold", label="music", threshold=0.3)
    first, second, third, _ = sorted(page.spots, key=lambda spot: spot["start"])
    page.change("mark-hot-spot", key=first["key"], starred="on", title="The rabbits – all forty")
    # It ends within its first reaction.
    end = next(start for start, _ in page.spans("applause") if start > second["start"]) + 2
    page.change("trim-hot-spot", key=second["key"], start=second["start"] + 1, end=end)
    page.change("mark-hot-spot", key=third["key"], dismissed="on")
    page.change("add-hot-spot", start=5, end=9.5, title="Welcome")
    page.change("name-speaker", speaker="Speaker 1", name="Zoë")
    page.change("name-speaker", speaker="Speaker 2", name="Ben")
    page.change("name-speaker", speaker="Speaker 3", name="Ben")
    page.change("add-event", start=1, end=2, label="door")
    page.change("delete-event", old_start=page.spans("music")[0][0], old_label="music")
    start, end = page.spans("speech")[-1]
    old = {"old_start": start, "old_label": "speech"}
    page.change("alter-event", **old, start=start + 0.2, end=end, label="speech", speaker="Ben")
    saved = page.post(
        page.url("save_truth"), start=0, end=30, labels=["speech", "applause"], version=0
    )
    assert saved.status_code == 200
    visitor.report([pk], "neural")
    run_jobs()


def use_two_detectors(visitor):
    """The whole transcript belongs to the result that is not shown."""
    from programmes import TALK

    script = [*TALK[1:4], ("music", 4), *TALK[4:6], TALK[7]]
    pk = visitor.upload("two-detectors", script, truth=True, show="Garden")
    page = visitor.page(pk)
    page.change("hint-speakers", count=2)
    page.change("name-speaker", speaker="Speaker 1", name="Ada")
    visitor.api(f"recordings/{pk}/analyse?detector=svm")
    visitor.page(pk).change("set-threshold", label="speech", threshold=0.2)
    visitor.api(f"recordings/{pk}/transcribe")
    under_svm = visitor.page(pk).result
    visitor.post(page.url("show_result"), analysis=page.result["analysis"])
    report = visitor.report([pk], "neural", "svm")
    run_jobs()
    visitor.post(f"/reports/{report}/repeat/", overlap=0.3)
    run_jobs()
    return under_svm


def train_detectors(visitor):
    """One becomes a show's default, and one is deleted after it has made an analysis."""
    from programmes import JINGLES

    from aedweb.detectors.models import Detector
    from aedweb.recordings.models import Show

    pk = visitor.upload("jingles", JINGLES, truth=True, show="Jingles", detector="bic")
    for engine in ("bic", "svm", "neural"):
        show = {"show": Show.objects.get(name="Jingles").pk} if engine == "neural" else {}
        visitor.post("/detectors/", recordings=pk, engine=engine, name=f"Our {engine}", **show)
        run_jobs()
        detector = Detector.objects.get(name=f"Our {engine}")
        export = visitor.client.get(f"/detectors/{detector.pk}/export/").getvalue()
        (visitor.folder / "detectors" / f"{engine}.npz").write_bytes(export)
        visitor.api(f"recordings/{pk}/analyse?detector={detector.pk}")
        run_jobs()
    visitor.post(f"/detectors/{Detector.objects.get(name='Our bic').pk}/delete/")
    return pk


def edit_an_interview(visitor):
    from programmes import INTERVIEW

    pk = visitor.upload("interview", INTERVIEW, show="Harbour", date="2024-03-01")
    page = visitor.page(pk)
    page.change("hint-speakers", count=3)
    page.change("name-speaker", speaker="Speaker 1", name="Zoë")
    page.change("name-speaker", speaker="Speaker 2", name="Ira")
    page.change("name-speaker", speaker="Speaker 3", name="Ira")
    page.change("separate-speakers", speaker="Ira")
    page.change("name-speaker", speaker="Speaker 3", name="Noor")
    page.change("name-speaker", speaker="Noor", name="Ira")
    sentences = page.result["sentences"]
    page.change("correct-sentence", sentence=sentences[0][-1], text="Welcome to Fjærland.")
    page.change("replace-word", old="bread", new="rye")
    sentences = page.result["sentences"]
    first, last = sentences[0], sentences[1]
    page.change("clip-words", first=first[-1], first_offset=0, last=last[-1], last_offset=20)
    page.change("set-passage-length", seconds=20)
    edited = set()

    def suggested():
        passage = next(x for x in page.result["passages"] if x["key"] not in edited)
        edited.add(passage["key"])
        return passage

    trimmed = suggested()
    page.change("trim-hot-spot", key=trimmed["key"], start=trimmed["start"], end=trimmed["end"] - 4)
    for mark in ({"starred": "on"}, {"title": "A <good> story"}, {"dismissed": "on"}):
        page.change("mark-hot-spot", key=suggested()["key"], **mark)
    page.change("add-chapter", start=17.25)
    page.change("name-chapter", key=page.result["chapters"][1]["key"], title="Storm & stress")
    page.change("move-chapter", key=page.result["chapters"][1]["key"], start=16.5)
    page.change("add-event", start=60, end=61, label="gull")
    return pk


def decide_on_people(visitor):
    people = {person["name"]: person["id"] for person in visitor.items("people")}
    unnamed = {"speakers": [visitor.page(2).result["speakers"][1]["id"]]}
    assert visitor.api(f"people/{people['Zoë']}/voices/reject", unnamed, **JSON)["decided"]
    assert visitor.api(f"people/{people['Ben']}/voices/confirm", unnamed, **JSON)["decided"]
    visitor.post(f"/people/{people['Ada']}/rename", name="Ada L.", old_name="Ada")


def cover_a_suggestion(visitor):
    page = visitor.page(2)
    start, end = page.spots[0]["start"], page.spots[0]["end"]
    page.change("add-hot-spot", start=start / 2, end=end + 1, title="Around it")


def label_a_jingle(visitor, interview, jingles):
    """Of its repeats, one is another sound, one is deleted in its episode and one is trimmed."""
    from aedweb.library.sounds.models import Repeat
    from django.contrib.auth.models import User
    from observing import logged_in

    search = visitor.post(f"/episodes/{interview}/find-sound", start=0.1, end=2.9)
    run_jobs()
    rejected = Repeat.objects.filter(recording=jingles).earliest("start")
    visitor.post(f"{search}repeats/{rejected.pk}", rejected="on")
    User.objects.create_user("colleague")
    logged_in("colleague").post(f"{search}label", {"label": "Station ID"})
    page = visitor.page(jingles)
    (deleted, _), (start, end), *others = page.spans("Station ID")
    assert others
    old = {"old_label": "Station ID"}
    page.change("delete-event", old_start=deleted, **old)
    page.change("alter-event", old_start=start, **old, start=start, end=end - 1, label="Station ID")


def render_videos(visitor, interview):
    from PIL import Image

    Image.new("RGB", (64, 64), "teal").save(artwork := BytesIO(), "PNG")
    artwork.seek(0)
    visitor.post("/shows/1/clips/", **LOOK, top_clips=0, artwork=artwork)
    starred, added, _, _, suggested = sorted(visitor.page(1).spots, key=lambda x: x["start"])
    visitor.api(f"recordings/1/videos?hot_spot={added['key']}")
    # Their files would be large.
    for spot in (starred, suggested):
        (video,) = visitor.api(f"recordings/1/videos?hot_spot={spot['key']}&crop=0.75")
        visitor.post(f"/videos/{video['id']}/cancel")
    visitor.api(f"recordings/{interview}/videos?start=3&end=5&title=Opening&shape=wide&crop=0.25")
    run_jobs()


def search_thresholds_twice(visitor):
    """The truth changes in between, so that the second search replaces what the first found."""
    from observing import thresholds
    from programmes import TALK

    pk = visitor.upload("tuned", [*TALK[:2], TALK[3], TALK[5]], show="Garden")
    visitor.page(pk).change("set-threshold", label="laughter", threshold=0.9)
    truths = ["0\t9\tmusic\n5\t19\tspeech\n10\t14\tapplause\n", "1\t3\tmusic\n5\t8\tspeech\n"]
    before = []
    for truth in truths:
        before.append(thresholds(pk))
        visitor.api(f"recordings/{pk}/ground-truth", {"file": named("tuned.txt", truth)})
        report = visitor.report([pk], "neural")
        run_jobs()
        search = visitor.post(f"/reports/{report}/thresholds/")
        run_jobs()
        visitor.post(f"{search}apply/")
        run_jobs()
    first, second, last = *before, thresholds(pk)
    assert any(first[x] != second[x] != last[x] for x in last), (first, second, last)
    return before


def named(name, text):
    file = BytesIO(text.encode())
    file.name = name
    return file


def use_what_came_with_0_2(visitor, jingles, host):
    from programmes import STINGS

    interview = edit_an_interview(visitor)
    decide_on_people(visitor)
    cover_a_suggestion(visitor)
    label_a_jingle(visitor, interview, jingles)
    render_videos(visitor, interview)
    before_searches = search_thresholds_twice(visitor)
    system = visitor.api("systems", {"name": "Rival", "file": named("jingles.csv", SYSTEM)})
    visitor.report([jingles], "bic", systems=[system["id"]], overlap=0.2, title="Against a rival")
    visitor.api("feeds", {"url": host.url(), "latest": 1}, **JSON)
    stings = visitor.upload("stings", STINGS, detector="bic")
    run_jobs()
    visitor.post(f"/episodes/{stings}/find-sound", start=0.2, end=2.8)
    run_jobs()
    return {"before searches": before_searches}


def leave_the_jobs_of_0_2_waiting(visitor):
    from aedweb.jobs import queue, registry
    from aedweb.jobs.models import Job

    ids = {row["title"]: row["id"] for row in visitor.items("recordings")}
    stings = ids["stings"]
    visitor.post("/shows/1/clips/", **LOOK, top_clips=1)
    visitor.api(f"recordings/{ids['interview']}/videos?start=6&end=7&shape=square")
    visitor.post("/sounds/2/label", label="Sting")
    visitor.post(f"/episodes/{stings}/find-sound", start=3.2, end=5.8)
    # Only a large upload is left to a job, as only a large selection is.
    padded = named("jingles.csv", SYSTEM + "\n" * 2**20)
    visitor.api("systems", {"name": "Large", "file": padded})
    selection = [stings, *range(1000, 1025)]
    visitor.post("/library/selection/reanalyse", recordings=selection, detector=2)
    visitor.post("/reports/2/thresholds/")
    visitor.post("/library/outdated")
    visitor.post("/library/untranscribed")
    visitor.api(f"feeds/1/entries/{visitor.items('feeds/1/entries')[1]['id']}/download")
    visitor.api("feeds/1/refresh")
    queue.enqueue_scheduled()
    # These wait only for a moment, or in a far larger library.
    for name, lane, arguments in (
        ("make_playback", "render", {"recording_id": stings}),
        ("choose_top_clips", "render", {"recording_id": stings}),
        ("redraw", "report", {"recording_ids": [ids["tuned"]]}),
        ("follow_people", "long", {}),
        ("date_recordings", "background", {}),
        ("remove_orphan", "background", {"folder": f"recordings/{'0' * 24}"}),
    ):
        queue.enqueue(registry.function_named(name), title=name, lane=lane, **arguments)
    waiting = set(Job.objects.filter(state="queued").values_list("name", flat=True))
    assert waiting == set(registry._functions), set(registry._functions) - waiting


def leave_jobs_waiting(visitor, annotated):
    from programmes import INTERVIEW, TALK

    if visitor.version == "0.1":
        talk = visitor.upload("words-waiting", TALK[4:8])
    else:
        talk = visitor.upload("words-waiting", TALK[4:8] + INTERVIEW[2:7], show="Garden")
    waiting = visitor.upload("waiting", TALK[9:11])
    cancelled = visitor.upload("cancelled", [("music", 2)])
    for pk in (waiting, cancelled):
        visitor.api(f"recordings/{pk}/cancel")
    # The newest recording is deleted below, and only this report remembers its number.
    newest = visitor.upload("deleted", [("music", 4)], truth=True, detector="svm")
    visitor.report([newest], "svm")
    run_jobs()
    visitor.client.delete(f"/api/recordings/{newest}", headers=visitor.headers)
    visitor.api(f"recordings/{talk}/transcribe")
    visitor.api(f"recordings/{waiting}/retry")
    visitor.report([annotated], "neural")
    visitor.post("/detectors/", recordings=annotated, engine="bic", name="Waiting")


def use(folder, version):
    """Returns what the release says afterwards."""
    from django.conf import settings
    from observing import observe

    from aedweb.recordings.models import Show

    # 0.1 transcribed only the hot spots unless it was asked for more.
    own = {} if version == "0.1" else {"transcribes": Show.HOT_SPOTS, "names": "Zoë, Ben"}
    Show.objects.create(name="Garden", language="en", **own)
    visitor = Visitor(folder, version)
    edit_everything(visitor)
    noted = {"under svm": use_two_detectors(visitor)}
    jingles = train_detectors(visitor)
    if version == "0.1":
        leave_jobs_waiting(visitor, jingles)
        return observe(version) | noted
    from tests.feeds.podcast_host import PodcastHost

    with closing(PodcastHost()) as host:
        settings.FEED_PRIVATE_HOSTS = [host.name]
        host.publish(3, 2, 1)
        noted |= use_what_came_with_0_2(visitor, jingles, host)
        leave_jobs_waiting(visitor, jingles)
        leave_the_jobs_of_0_2_waiting(visitor)
    return observe(version) | noted


def released_version():
    import aedweb
    import detection

    (checkout,) = {Path(package.__file__).parents[1] for package in (aedweb, detection)}
    commit, changes = (
        subprocess.check_output(["git", *command], cwd=checkout, text=True)
        for command in (["rev-parse", "HEAD"], ["diff", "HEAD"])
    )
    assert commit[:7] in RELEASES, "PYTHONPATH must name a checkout of a release"
    assert not changes, f"{checkout} has been changed"
    return RELEASES[commit[:7]]


def pack(folder, version, expected):
    from django.contrib.sessions.models import Session
    from django.core.management import call_command
    from django.db import connection
    from observing import undo_edits

    if version != "0.1":
        expected["undone"] = undo_edits()
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))
    Session.objects.all().delete()
    call_command("backup", folder / "backup.zip")
    connection.cursor().execute("VACUUM")
    connection.close()
    shutil.rmtree(folder / "data" / "models", ignore_errors=True)
    # A window as large as the archive stores the backup's copies of the files only once.
    packing = [{"id": lzma.FILTER_LZMA2, "dict_size": 2**25}]
    target = Path(__file__).with_name(f"{version}.tar.xz")
    with lzma.open(target, "wb", filters=packing) as file, tarfile.open(None, "w", file) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name)


def main(folder):
    version = released_version()
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "aedweb.settings",
        "AEDWEB_DATA_DIR": str(folder / "data"),
        "AEDWEB_SECRET_KEY": secrets.token_urlsafe(50),
        "AEDWEB_TRANSCRIBER": "openai/whisper-tiny",
    }
    django.setup()
    from django.core.management import call_command

    for name in ("audio", "detectors"):
        (folder / name).mkdir()
    call_command("migrate", verbosity=0)
    pack(folder, version, use(folder, version))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
