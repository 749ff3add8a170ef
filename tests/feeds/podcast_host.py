"""A podcast's server on loopback, which misbehaves as a test tells it to."""

import itertools
import re
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.audio import tones, write_wav

_seeds = itertools.count(5000)


def sound(seconds=2):
    """Other bytes at each call."""
    with tempfile.TemporaryDirectory() as folder:
        return write_wav(Path(folder) / "a.wav", tones(seconds, next(_seeds))).read_bytes()


def item(number, *, guid="id-{}", address="/audio/{}.wav", date="{} Jan 2024 10:00 GMT", more=""):
    return (
        f"<item><title>Episode {number}</title><guid>{guid.format(number)}</guid>"
        f'<pubDate>{date.format(number)}</pubDate>{more}<enclosure type="audio/x-wav" length="0"'
        f' url="{address.format(number)}"/></item>'
    )


def rss(items, head=""):
    return (
        '<?xml version="1.0"?><rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"'
        ' xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel>'
        f"<title>Tide &amp; Time</title><language>en-GB</language>{head}{''.join(items)}"
        "</channel></rss>"
    ).encode()


class PodcastHost:
    """`routes` maps a path to bytes, or to a function of the request that answers it.

    Any other path under /audio/ is a sound with other bytes each time, as advertisements cause.
    """

    def __init__(self):
        self.routes, self.requests = {}, []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Request)
        self.server.host = self
        self.name = f"127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def url(self, path="/feed", login=""):
        return f"http://{login}{self.name}{path}"

    def publish(self, *numbers, head="", path="/feed", **fields):
        self.routes[path] = rss([item(number, **fields) for number in numbers], head)

    def redirect(self, path, target, status=302):
        self.routes[path] = lambda request: request.answer(b"", status, Location=target)

    def asked_for(self, path):
        return [request for request in self.requests if request.path.startswith(path)]

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.host.requests.append(self)
        route = self.server.host.routes.get(self.path.partition("?")[0])
        if callable(route):
            route(self)
        elif route is None:
            self.answer(sound()) if "/audio/" in self.path else self.answer(b"", 404)
        elif self.headers["If-None-Match"] == (tag := f'"{hash(route)}"'):
            self.answer(b"", 304)
        else:
            self.answer(route, ETag=tag)

    def answer(self, body, status=200, *, cut=None, framed=True, **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} if framed else {}).items():
            self.send_header(name, value)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def answer_in_part(self, body, cut=None):
        if not (asked := re.fullmatch(r"bytes=(\d+)-", self.headers["Range"] or "")):
            return self.answer(body, cut=cut)
        span = f"bytes {asked[1]}-{len(body) - 1}/{len(body)}"
        self.answer(body[int(asked[1]) :], 206, cut=cut, Content_Range=span)

    def log_message(self, *arguments):
        pass
