from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from aedweb.accounts.access import set_read_only

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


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
