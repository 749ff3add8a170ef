"""Uses aedweb 0.1 as people would, and packs what it stored and said into `0.1.tar.xz`.

    git worktree add ../released b225575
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
from pathlib import Path

import django

TARGET = Path(__file__).with_name("0.1.tar.xz")
JINGLES = [part for _ in range(6) for part in (("music", 5), ("jingle", 3))]


class Visitor:
    def __init__(self, folder):
        from django.contrib.auth.models import User
        from observing import editor

        from aedweb.accounts.access import set_read_only
        from aedweb.api.models import issue_token

        self.folder = folder
        token = issue_token(User.objects.create_superuser("editor"), "Nightly script")
        set_read_only(User.objects.create_user("reader"), True)
        self.client = editor()
        self.headers = {"Authorization": f"Bearer {token}"}

    def api(self, path, data=None, **options):
        response = self.client.post(f"/api/{path}", data, headers=self.headers, **options)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def post(self, url, **data):
        response = self.client.post(url, data)
        assert response.status_code < 400, response.content

    def upload(self, name, script, *, truth=False, **fields):
        from programmes import write_programme

        path = write_programme(self.folder / "audio" / f"{name}.opus", script, len(name))
        pk = self.api("recordings", {"file": path.open("rb"), **fields})["id"]
        if truth:
            self.api(f"recordings/{pk}/ground-truth", {"file": path.with_suffix(".txt").open("rb")})
        return pk

    def report(self, recordings, *detectors):
        wanted = {"recordings": recordings, "detectors": detectors}
        return self.api("reports", wanted, content_type="application/json")["id"]

    def page(self, pk):
        from aedweb.recordings.models import Recording
        from tests.support.episodes import Editor

        run_jobs()
        return Editor(self.client, Recording.objects.get(pk=pk))


def run_jobs():
    from tests.support import factories

    factories.run_jobs()


def edit_everything(visitor):
    from programmes import TALK

    pk = visitor.upload("edited", TALK, title="Café <garden> 園", show="Garden")
    visitor.page(pk)
    visitor.api(f"recordings/{pk}/transcribe")
    page = visitor.page(pk)
    page.change("set-threshold", label="music", threshold=0.3)
    first, second, third, _ = sorted(page.spots, key=lambda spot: spot["start"])
    page.change("mark-hot-spot", key=first["key"], starred="on", title="The rabbits – all forty")
    page.change("trim-hot-spot", key=second["key"], start=24.1, end=30)
    page.change("mark-hot-spot", key=third["key"], dismissed="on")
    page.change("add-hot-spot", start=5, end=9.5, title="Welcome")
    page.change("name-speaker", speaker="Speaker 1", name="Zoë")
    page.change("name-speaker", speaker="Speaker 2", name="Ben")
    page.change("name-speaker", speaker="Speaker 3", name="Ben")
    page.change("add-event", start=1, end=2, label="door")
    page.change("delete-event", old_start=page.spans("music")[0][0], old_label="music")
    old = {"old_start": page.spans("speech")[-1][0], "old_label": "speech"}
    page.change("alter-event", **old, start=48.5, end=51, label="speech", speaker="Ben")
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


def leave_jobs_waiting(visitor, annotated):
    from programmes import TALK

    talk = visitor.upload("words-waiting", TALK[4:8])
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


def main(folder):
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "aedweb.settings",
        "AEDWEB_DATA_DIR": str(folder / "data"),
        "AEDWEB_SECRET_KEY": secrets.token_urlsafe(50),
        "AEDWEB_TRANSCRIBER": "openai/whisper-tiny",
    }
    django.setup()
    from django.contrib.sessions.models import Session
    from django.core.management import call_command
    from django.db import connection
    from observing import observe

    import aedweb
    from aedweb.recordings.models import Show

    checkout = Path(aedweb.__file__).parent
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    assert commit.startswith("b225575"), "PYTHONPATH must name a checkout of the release"
    for name in ("audio", "detectors"):
        (folder / name).mkdir()
    call_command("migrate", verbosity=0)
    Show.objects.create(name="Garden", language="en")
    visitor = Visitor(folder)
    edit_everything(visitor)
    under_svm = use_two_detectors(visitor)
    leave_jobs_waiting(visitor, train_detectors(visitor))
    expected = observe() | {"under svm": under_svm}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))
    Session.objects.all().delete()
    call_command("backup", folder / "backup.zip")
    connection.cursor().execute("VACUUM")
    connection.close()
    shutil.rmtree(folder / "data" / "models", ignore_errors=True)
    # A window as large as the archive stores the backup's copies of the files only once.
    packing = [{"id": lzma.FILTER_LZMA2, "dict_size": 2**25}]
    with lzma.open(TARGET, "wb", filters=packing) as file, tarfile.open(None, "w", file) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
