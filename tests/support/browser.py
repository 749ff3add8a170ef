"""Fixtures that drive Chromium against a real server."""

import os
import shutil

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

# The shell is the same engine without the toolbars, which take as long to open as a page.
CHROMIUM_NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "chrome",
)
TIMEOUT_MS = 120_000
VIEWPORT = {"width": 1360, "height": 900}


@pytest.fixture(scope="session")
def chromium():
    """Playwright's launcher, and the options for it."""
    path = os.environ.get("AEDWEB_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, CHROMIUM_NAMES)), None
    )
    if path is None:
        pytest.skip("needs Chromium on PATH, or its path in AEDWEB_TEST_CHROMIUM")
    expect.set_options(timeout=TIMEOUT_MS)
    arguments = ["--autoplay-policy=no-user-gesture-required", "--mute-audio"]
    with sync_playwright() as playwright:
        yield playwright.chromium, {"executable_path": path, "args": arguments}


@pytest.fixture(scope="session")
def browser(chromium):
    launcher, options = chromium
    with launcher.launch(**options) as browser:
        yield browser


@pytest.fixture(scope="session")
def browser_profile(chromium, shared_server, tmp_path_factory):
    """Its cache on disk keeps Plotly compiled, which halves the cost of opening a page."""
    launcher, options = chromium
    with launcher.launch_persistent_context(
        tmp_path_factory.mktemp("chromium"),
        base_url=shared_server.url,
        viewport=VIEWPORT,
        **options,
    ) as profile:
        yield profile


@pytest.fixture
def open_page(browser, site):
    """Opens a private window on the site, logged in as the given Django test client is.

    An error in the console fails the test; a test that expects one clears `page.errors`.
    """
    pages = []

    def open_window(client=None, **context_options):
        options = {"base_url": site.url, "viewport": VIEWPORT} | context_options
        pages.append(_new_page(browser.new_context(**options), site, client))
        return pages[-1]

    yield open_window
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def page(browser_profile, shared_server, site, logged_in, request):
    """Like `open_page(logged_in)`, but in the profile that tests share.

    A test that gives its context a clock, a script or a listener needs `open_page`.
    """
    if site.url != shared_server.url:
        yield request.getfixturevalue("open_page")(logged_in)
        return
    page = _new_page(browser_profile, site, logged_in)
    yield page
    errors = list(page.errors)
    cleaner = browser_profile.new_cdp_session(browser_profile.pages[0])
    for opened in browser_profile.pages[1:]:
        opened.close()
    stored = "cookies,indexeddb,local_storage"
    cleaner.send("Storage.clearDataForOrigin", {"origin": site.url, "storageTypes": stored})
    cleaner.detach()
    browser_profile.clear_permissions()
    browser_profile.set_offline(False)
    browser_profile.unroute_all()
    assert not errors


def _new_page(context, site, client):
    context.set_default_timeout(TIMEOUT_MS)
    if client:
        session = client.cookies[settings.SESSION_COOKIE_NAME]
        context.add_cookies([{"name": session.key, "value": session.value, "url": site.url}])
    page = context.new_page()
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: _is_fault(line) and page.errors.append(line.text))
    return page


def _is_fault(line):
    # An edit that crosses a job's result is refused once, and the page sends it again.
    resent = "/changes/" in line.location["url"] and "409" in line.text
    return line.type == "error" and not resent
