import json
import os
import secrets
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

ROOT = Path(__file__).parents[2]


class OldSite:
    """What `write_release.py` packed, under today's `aedweb` command."""

    def __init__(self, folder):
        with tarfile.open(Path(__file__).with_name("0.1.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
        self.folder = folder
        self.expected = json.loads((folder / "expected.json").read_text())
        self.environment = os.environ | {
            "AEDWEB_DATA_DIR": str(folder / "data"),
            "AEDWEB_BROKER_URL": "",
            "PYTHONPATH": str(ROOT),
        }

    def attempt(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        options = {"env": self.environment, "cwd": self.folder, "capture_output": True}
        return subprocess.run(command, text=True, **options)

    def run(self, *arguments):
        ended = self.attempt("-m", "aedweb", *arguments)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def ask(self, function):
        """What a function of `inside.py` returns, in a process that first upgrades the site."""
        code = f"import json, tests.upgrade.inside as x; print(json.dumps(x.{function}()))"
        return json.loads(self.run("shell", "-v0", "-c", code))


@contextmanager
def empty_database():
    """Its URL, on the PostgreSQL server if the tests use one."""
    if not (url := os.environ.get("AEDWEB_TEST_DATABASE_URL")):
        yield ""
        return
    name = f"upgrade_{secrets.token_hex(4)}"
    with psycopg.connect(url, dbname="postgres", autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module", params=["data folder", "backup"])
def upgraded(request, tmp_path_factory):
    """`seen` is what the site says before any worker has run."""
    site = OldSite(tmp_path_factory.mktemp("upgrade"))
    with empty_database() as url:
        if request.param == "backup":
            site.environment["AEDWEB_DATA_DIR"] = str(site.folder / "restored")
            site.environment["AEDWEB_DATABASE_URL"] = url
            site.run("restore", "backup.zip")
        site.seen = site.ask("first_look")
        yield site


@pytest.fixture
def old_site(tmp_path):
    return OldSite(tmp_path)


@pytest.fixture
def database_url():
    with empty_database() as url:
        yield url
