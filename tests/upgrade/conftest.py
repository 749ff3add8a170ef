import json
import os
import secrets
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

ROOT = Path(__file__).parents[2]
VERSIONS = ("0.1", "0.2")
WAYS = ("data folder", "backup")
# Ends before the first later migration.
RESTORE_AS_RELEASED = """
import os, sys
from django.core.management.commands.migrate import Command
from aedweb.cli import main
Command.handle = lambda *arguments, **options: os._exit(0)
sys.argv = ["aedweb", "restore", "backup.zip"]
main()
"""


class OldSite:
    """What `write_release.py` packed, under today's `aedweb` command."""

    def __init__(self, folder, version):
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
        self.folder, self.version, self.is_restored = folder, version, False
        self.expected = json.loads((folder / "expected.json").read_text())
        with closing(sqlite3.connect(folder / "data" / "db.sqlite3")) as database:
            query = "SELECT digest, prefix, name, 'editor' FROM api_token"
            self.expected["tokens"] = list(map(list, database.execute(query)))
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
        call = f"x.{function}({self.version!r})"
        code = f"import json, tests.upgrade.inside as x; print(json.dumps({call}))"
        return json.loads(self.run("shell", "-v0", "-c", code))

    def restore(self, database_url):
        self.environment["AEDWEB_DATA_DIR"] = str(self.folder / "restored")
        self.environment["AEDWEB_DATABASE_URL"] = database_url
        self.run("restore", "backup.zip")
        self.is_restored = True

    def move_to(self, database_url):
        """Puts the release's own tables in PostgreSQL, beside the data folder."""
        self.environment["AEDWEB_DATABASE_URL"] = database_url
        ended = self.attempt("-c", RESTORE_AS_RELEASED)
        assert ended.returncode == 0, ended.stderr

    @cached_property
    def later(self):
        """What the site says once its waiting jobs, and some new ones, are done."""
        return self.ask("work_on")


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


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    """Each upgrade is made once. Its `seen` is what the site says before any worker has run."""
    with ExitStack() as databases:

        @cache
        def site_from(version, way):
            site = OldSite(tmp_path_factory.mktemp("upgrade"), version)
            url = databases.enter_context(empty_database())
            if way == "backup":
                site.restore(url)
            elif url:
                site.move_to(url)
            site.seen = site.ask("first_look")
            return site

        yield site_from


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(params=WAYS)
def upgraded(request, upgrade, version):
    return upgrade(version, request.param)


@pytest.fixture
def old_site(tmp_path, version):
    return OldSite(tmp_path, version)


@pytest.fixture
def database_url():
    with empty_database() as url:
        yield url
