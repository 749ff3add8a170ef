import shutil
from pathlib import Path

import pytest
from django.conf import settings as site_settings
from hypothesis import HealthCheck, settings

from aedweb.accounts.access import set_read_only
from tests.support.site import Site

pytest_plugins = ["tests.support.browser"]

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {"db", "transactional_db"} & {
            *item.fixturenames
        }:
            item.add_marker("database")
        if "processes" in item.fixturenames:
            item.add_marker("site")
        if "browser" in item.fixturenames:
            item.add_marker("browser")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the ../shared folder, which is not part of the repository")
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
    set_read_only(user, True)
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


@pytest.fixture
def site(processes, request):
    """A running `aedweb serve`; without its worker for a test marked `no_worker`."""
    processes.serve(*["--no-worker"] if request.node.get_closest_marker("no_worker") else [])
    return processes
