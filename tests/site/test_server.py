"""What the web server refuses before Django sees it."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import requests
from django.conf import settings

from aedweb.api.models import issue_token
from aedweb.recordings.files import TOO_LARGE
from aedweb.server import STRANGER
from tests.support import web
from tests.support.audio import tones, write_wav

pytestmark = pytest.mark.no_worker


def test_only_an_account_can_send_a_large_body(site, user, logged_in, tmp_path):
    path = write_wav(tmp_path / "a.wav", tones(60))

    def send(**headers):
        files = {"file": ("a.wav", path.read_bytes())}
        return requests.post(
            f"{site.url}/api/recordings", files=files, headers=headers, timeout=120
        )

    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "sessionid=" + "x" * 32}):
        refusal = send(**headers)
        assert (refusal.status_code, refusal.json()) == (401, {"error": STRANGER})
    assert send(Authorization=f"Bearer {issue_token(user)}").ok
    assert web.upload(site, logged_in, path).ok


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(site, logged_in):
    link = HTTPConnection(urlsplit(site.url).netloc, timeout=120)
    size = {"Content-Length": str(settings.MAX_UPLOAD_BYTES + 2**21)}
    link.request("POST", "/library/upload", headers=web.browser_headers(logged_in) | size)
    refusal = link.getresponse()
    assert (refusal.status, json.load(refusal)) == (413, {"error": TOO_LARGE})
