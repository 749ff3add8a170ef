"""Walks the whole URL configuration, so that a new view is covered without being listed."""

import itertools
import re

import pytest
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.urls import URLResolver, get_resolver, resolve

from aedweb.api.models import issue_token
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Show
from aedweb.reports.actions import create_report
from aedweb.reports.downloads import DOWNLOADS
from aedweb.truth.store import attach_file
from detection.engines import builtin_weights
from detection.exports.formats import EXPORTS
from tests.support.factories import make_analysis, run_jobs

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)

PUBLIC = {"/accounts/login/", "/setup/word/", "/healthz"}
OWN_ACCOUNT = {"/accounts/logout/", "/accounts/password/"}
MAIN_PAGES = {"/", "/episodes/1/", "/reports/1/", "/shows/1/"}
CHANGING = ("POST", "PUT", "PATCH", "DELETE")
HOSTILE = "<script>alert(1)</script>\"'"
WORDS = {"format": ["mp3"], "key": EXPORTS, "kind": [*DOWNLOADS, "scores"]}


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def urls():
    """Every route, with 1 for each id and the usual words for the rest."""
    for route in routes():
        parts = re.split(r"<(?:\w+:)?(\w+)>", route)
        choices = [
            [part] if index % 2 == 0 else WORDS.get(part, ["1" if is_id(part) else "word"])
            for index, part in enumerate(parts)
        ]
        for url in map("".join, itertools.product(*choices)):
            assert resolve(url).route == route.removeprefix("/")
            yield url


def is_id(parameter):
    return parameter.endswith(("pk", "id"))


@pytest.fixture(autouse=True)
def library():
    """One of everything, each with the id 1 and a hostile name."""
    Detector.objects.all().delete()
    detector = Detector.objects.create_from(builtin_weights("svm"), HOSTILE)
    Detector.objects.create_builtins()
    show = Show.objects.create(name=HOSTILE)
    recording = make_analysis(title=HOSTILE, show=show, detector=detector).recording
    truth = f"5\t20\tspeech\n20\t23\t{HOSTILE}\n"
    attach_file(recording, f"{HOSTILE}.txt", truth.encode())
    report = create_report([recording], title=HOSTILE)
    run_jobs()
    assert (detector.pk, show.pk, recording.pk, report.pk) == (1, 1, 1, 1)


def everything_stored():
    rows = {
        model: list(model.objects.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
    }
    files = {path: path.stat().st_mtime for path in settings.MEDIA_ROOT.rglob("*.*")}
    return rows, files


def is_refusal(response):
    to_login = response.status_code == 302 and response["Location"].startswith("/accounts/login/")
    return to_login or response.status_code == 401


def test_nothing_answers_without_an_account(client):
    before = everything_stored()
    answering = {
        url
        for url, method in itertools.product(urls(), ("GET", "HEAD", "OPTIONS", *CHANGING))
        if not is_refusal(client.generic(method, url))
    }
    assert answering == PUBLIC
    assert client.get("/static/css/base.css").status_code == 200
    assert everything_stored() == before


def test_a_read_only_account_changes_nothing(read_only, user):
    token = {"Authorization": f"Bearer {issue_token(user)}"}
    before = everything_stored()
    for url in sorted(set(urls()) - PUBLIC - OWN_ACCOUNT):
        status = read_only.get(url, headers=token).status_code
        assert status == 200 if url in MAIN_PAGES else status < 500, url
        for method in CHANGING:
            assert read_only.generic(method, url, headers=token).status_code == 403, (method, url)
    assert everything_stored() == before


def test_an_empty_form_breaks_no_view(admin_client):
    """Each is undone, so that a deletion does not turn the later ones into a 404."""
    statuses = {}
    for url in sorted(set(urls()) - OWN_ACCOUNT):
        with transaction.atomic():
            statuses[url] = admin_client.post(url).status_code
            transaction.set_rollback(True)
    assert [url for url, status in statuses.items() if status >= 500] == []
    assert statuses["/library/1/delete"] == statuses["/shows/1/delete"] == 302


def test_every_page_forbids_inline_scripts_and_keeps_names_as_text(admin_client):
    pages = {url: admin_client.get(url) for url in urls()}
    pages = {
        url: page
        for url, page in pages.items()
        if page.status_code == 200 and page["Content-Type"].startswith("text/html")
    }
    for url in MAIN_PAGES:
        assert "&lt;script&gt;alert(1)" in pages[url].text, url
    for url, page in pages.items():
        assert "script-src 'self';" in page["Content-Security-Policy"] + ";", url
        assert b"<script>alert(1)" not in page.getvalue(), url
