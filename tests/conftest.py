import gc
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from django.conf import settings as site_settings
from django.test import TransactionTestCase
from hypothesis import HealthCheck, settings

from aedweb.accounts.views import Role, set_role
from detection.core.runtime import usable_cores
from tests.support.database import FreshDatabase
from tests.support.site import Site
from tests.support.worker import worker_thread

pytest_plugins = ["tests.support.browser"]

TESTS = Path(__file__).parent
SHARED = TESTS.parents[1] / "shared"
NO_SHARED = "needs the ../shared folder, which is not part of the repository"

# As the server does.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """Its own count takes in cores that a container may not use. Each process loads the models."""
    return min(usable_cores(), 8)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {
            "db",
            "transactional_db",
            "upgrade",
            "database_url",
        } & {*item.fixturenames}:
            item.add_marker("database")
        if "processes" in item.fixturenames:
            item.add_marker("site")
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if item.path.is_relative_to(TESTS / "upgrade"):
            item.add_marker("upgrade")
        if any(map(item.get_closest_marker, ("crash", "packaging", "upgrade"))):
            item.add_marker("slow")
            item.add_marker(pytest.mark.timeout(900))


def pytest_collection_finish():
    """What has been imported stays, so the garbage collector need not look through it again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    """A test that skips there would never run anywhere."""
    if os.environ.get("CI") and report.skipped and NO_SHARED not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        database = FreshDatabase()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _: database.restore())
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def corpus(shared):
    return shared / "corpus"


@pytest.fixture
def user(django_user_model):
    return django_user_model.objects.create_user("editor", password="correct horse")


@pytest.fixture
def logged_in(client, user):
    client.force_login(user)
    return client


@pytest.fixture
def read_only(logged_in, user):
    set_role(user, Role.READ_ONLY)
    return logged_in


@pytest.fixture
def processes(transactional_db, tmp_path_factory):
    """A `Site` with nothing started yet, and an empty media folder."""
    for folder in site_settings.MEDIA_ROOT.iterdir():
        shutil.rmtree(folder)
    site_settings.SCRATCH_DIR.mkdir(parents=True)
    site = Site(tmp_path_factory.mktemp("site"))
    yield site
    site.close()


@pytest.fixture(scope="session")
def shared_server(django_db_setup, tmp_path_factory):
    """One serves all the tests of a process, since it keeps nothing outside the database."""
    site = Site(tmp_path_factory.mktemp("server"))
    yield site.serve("--no-worker")
    site.close()


@pytest.fixture
def site(processes, shared_server, request):
    """A running `aedweb serve`. Jobs are done too, unless the test is marked `no_worker`.

    With Redis, or for a test marked `real_worker`, it is `aedweb worker` that does them.
    """
    processes.url, earlier = shared_server.url, len(shared_server.output)
    marks = {mark.name for mark in request.node.iter_markers()}
    with ExitStack() as stack:
        # A request that outlives its page must not write into the next test's database.
        stack.callback(shared_server.wait_until_idle)
        if "no_worker" not in marks:
            if "real_worker" in marks or site_settings.BROKER_URL.startswith("redis"):
                processes.worker()
            else:
                stack.enter_context(worker_thread())
        yield processes
    print(f"--- server\n{shared_server.output[earlier:]}")
