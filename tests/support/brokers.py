"""A broker of the test's own, of the set-up's kind, which it may take down and wipe."""

import sqlite3
from contextlib import closing, contextmanager, nullcontext

from django.conf import settings

from tests.support.services import free_port
from tests.support.site import Process


class EmbeddedBroker:
    def __init__(self, folder):
        self.path = folder / "broker.sqlite3"
        self.url = f"sqla+sqlite:///{self.path}"

    def go_down(self):
        """A link to nowhere takes the file's place, so that nobody can make it anew."""
        link = self.path.with_suffix(".link")
        link.symlink_to(self.path.parent / "unplugged" / "disk")
        link.replace(self.path)

    def come_back_empty(self):
        self.path.unlink()

    @contextmanager
    def unused_by_others(self):
        with closing(sqlite3.connect(self.path, timeout=60)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield


class RedisBroker:
    unused_by_others = nullcontext

    def __init__(self, site):
        self.site = site
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.come_back_empty()

    def go_down(self):
        self.server.kill()

    def come_back_empty(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.server = Process(command, self.site.folder / "redis.log")
        self.site.processes.append(self.server)
        self.server.wait_for_output("Ready to accept connections")


def private_broker(site):
    uses_redis = settings.BROKER_URL.startswith("redis")
    broker = RedisBroker(site) if uses_redis else EmbeddedBroker(site.folder)
    site.environment["AEDWEB_BROKER_URL"] = broker.url
    return broker
