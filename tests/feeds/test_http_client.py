import gzip
import socket
import ssl
import subprocess
import time
from contextlib import suppress
from datetime import timedelta
from email.utils import formatdate

import pytest

from aedweb.feeds.addresses import FeedError
from aedweb.feeds.http_client import Unreachable, fetch, read_feed
from tests.feeds.podcast_host import item, rss


def get(address):
    with fetch(address) as answer:
        return b"".join(answer.blocks(2**20))


def resolve(monkeypatch, name, *ips):
    real = socket.getaddrinfo

    def look_up(host, *rest, **options):
        return [x for ip in (ips if host == name else [host]) for x in real(ip, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.mark.parametrize(
    ("status", "said", "minutes"),
    [(429, "120", 2), (503, None, 60), (503, "9" * 30, None), (429, "soon", 0), (503, "0", 0)],
)
def test_retry_after_is_passed_on_within_bounds(host, status, said, minutes):
    said = said or formatdate(time.time() + 3600, usegmt=True)
    host.routes["/feed"] = lambda request: request.answer(b"", status, Retry_After=said)
    with pytest.raises(Unreachable) as failure:
        get(host.url())
    wait = failure.value.retry_after
    if minutes is None:
        assert timedelta(hours=1) < wait <= timedelta(days=1)
    else:
        assert (wait and round(wait.total_seconds() / 60)) == (minutes or None)


def test_a_cookie_follows_redirects_to_its_own_host_alone(host, settings, monkeypatch):
    other = host.name.replace("127.0.0.1", "cdn.test")
    settings.FEED_PRIVATE_HOSTS.append(other)
    resolve(monkeypatch, "cdn.test", "127.0.0.1")
    host.routes["/a"] = lambda x: x.answer(b"", 302, Location=f"http://{other}/b", Set_Cookie="k=v")
    host.redirect("/b", host.url("/c"))
    host.routes["/c"] = lambda x: x.answer(gzip.compress(b"sound"), Content_Encoding="gzip")
    assert get(host.url("/a")) == b"sound"
    assert [x.headers["Cookie"] for x in host.requests] == [None, None, "k=v"]


def test_only_public_addresses_are_tried_and_each_in_turn(monkeypatch):
    tried = []

    def refuse(address, timeout):
        tried.append(address[0])
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "create_connection", refuse)
    public = ["64:ff9b::5db8:d822", "93.184.216.34"]
    resolve(monkeypatch, "mixed.test", "fec0::1", public[0], "10.0.0.1", public[1])
    resolve(monkeypatch, "inner.test", "::10.0.0.1", "64:ff9b::a00:1")
    with pytest.raises(Unreachable, match="cannot be reached"):
        get("http://mixed.test/")
    with pytest.raises(FeedError, match="private address"):
        get("http://inner.test/")
    assert tried == public


def test_tls_needs_a_trusted_authority_and_the_right_name(host, settings, monkeypatch, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=radio"
    names = ["-addext", "subjectAltName=DNS:radio.test", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = host.server.get_request

    def accept_with_tls():
        connected, peer = accept()
        return context.wrap_socket(connected, server_side=True), peer

    host.server.get_request = accept_with_tls
    host.routes["/feed"] = b"sound"
    name = host.name.replace("127.0.0.1", "radio.test")
    settings.FEED_PRIVATE_HOSTS.append(name)
    resolve(monkeypatch, "radio.test", "127.0.0.1")

    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    with pytest.raises(Unreachable, match="no valid certificate"):
        get(f"https://{name}/feed")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    with pytest.raises(FeedError, match="no readable file"):
        get(f"https://{name}/feed")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with pytest.raises(Unreachable, match="no valid certificate"):
        get(f"https://{host.name}/feed")
    assert get(f"https://{name}/feed") == b"sound"
    assert [x.headers["Host"] for x in host.requests] == [name]


@pytest.mark.parametrize(
    "start",
    [b"Server: ", b"\r\n" + b"a" * 100_000, b"Transfer-Encoding: chunked\r\n\r\n"],
    ids=["headers", "body", "chunk size"],
)
def test_a_server_that_drips_is_given_up(host, monkeypatch, start):
    def drip(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
            for _ in range(500):
                request.wfile.write(b"0")
                time.sleep(0.02)

    monkeypatch.setattr("aedweb.feeds.http_client.PATIENCE_SECONDS", 0.15)
    host.routes["/feed"] = drip
    with pytest.raises(Unreachable, match="too slowly"):
        get(host.url())


@pytest.mark.parametrize(
    ("beyond", "trouble"),
    [(404, False), (200, False), (503, True)],
    ids=["ends", "repeats", "fails"],
)
def test_wordpress_pages_are_found_without_links(host, beyond, trouble):
    pages = [[item(4), item(3)], ["<item><title>No sound</title></item>"], [item(2), item(1)]]

    def serve(request):
        page = int(request.path.partition("key=k&paged=")[2] or 1)
        feed = rss(pages[min(page, 3) - 1], "<generator>https://wordpress.org/?v=6</generator>")
        request.answer(feed, beyond if page > 3 else 200)

    host.routes["/feed"] = serve
    fetched = read_feed(host.url("/feed?key=k"), {}, lambda item: False)
    assert [x.guid for x in fetched.document.items] == ["id-4", "id-3", "id-2", "id-1"]
    assert (bool(fetched.trouble), len(host.requests)) == (trouble, 4)
    read_feed(host.url("/feed?key=k"), {}, lambda item: True)
    assert len(host.requests) == 5


def test_a_feed_that_is_sent_again_unchanged_is_not_parsed(host):
    items = [item(1)]
    host.routes["/feed"] = lambda request: request.answer(rss(items))
    conditions = read_feed(host.url(), {}, bool).conditions
    assert read_feed(host.url(), conditions, bool).document is None
    items.append(item(2))
    assert len(read_feed(host.url(), conditions, bool).document.items) == 2
    assert "sha256" not in host.requests[-1].headers
