import pytest
from django.test import Client

from tests.support.episodes import Editor, make_conversation


@pytest.fixture
def editor(logged_in):
    return Editor(logged_in, make_conversation())


@pytest.fixture
def colleague(django_user_model):
    client = Client()
    client.force_login(django_user_model.objects.create(username="colleague"))
    return client
