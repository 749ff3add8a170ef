import pytest
from django.test import Client

from aedweb.api.models import issue_token


@pytest.fixture
def token(user):
    return issue_token(user)


@pytest.fixture
def api(token):
    return Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)
