import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect

from aedweb.accounts.access import setup_path
from aedweb.recordings.models import Show
from tests.support.web import browser_headers

ACCOUNT = {"username": "ada", "password1": "correct horse", "password2": "correct horse"}


def token_in(response):
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', response.text)[1]
    return {"csrfmiddlewaretoken": token}


def test_the_first_account_is_made_once_and_logged_in(db):
    client = Client(enforce_csrf_checks=True)
    form = ACCOUNT | token_in(client.get(setup_path()))
    client.post(setup_path(), form)
    # A browser drops the first answer, with its cookies, when the second click comes.
    del client.cookies["sessionid"]
    assert client.post(setup_path(), form)["Location"] == "/"
    assert client.get("/").status_code == 200
    assert User.objects.count() == 1


def test_only_the_same_post_from_the_same_page_and_session_is_a_repeat(logged_in):
    form = {"name": "Late"} | token_in(logged_in.get("/shows/"))
    first = logged_in.post("/shows/", form)
    assert logged_in.post("/shows/", form)["Location"] == first["Location"]

    logged_in.post(first["Location"] + "delete", form)
    assert not Show.objects.exists()
    assert logged_in.post("/shows/", form)["Location"] != first["Location"]

    del logged_in.cookies["sessionid"]
    assert "login" in logged_in.post("/shows/", form)["Location"]


@pytest.mark.no_worker
def test_simultaneous_posts_act_once(site, logged_in, user):
    User.objects.update(is_superuser=True)
    headers = browser_headers(logged_in)
    form = ACCOUNT | {"role": "editor", "csrfmiddlewaretoken": headers["X-CSRFToken"]}

    def send(_):
        return requests.post(f"{site.url}/accounts/", form, headers=headers, allow_redirects=False)

    with ThreadPoolExecutor(3) as pool:
        assert [answer.status_code for answer in pool.map(send, range(3))] == [302] * 3
    assert User.objects.filter(username="ada").count() == 1


@pytest.mark.no_worker
def test_a_double_click_makes_one_show(page):
    page.goto("/shows/")
    page.get_by_role("button", name="New show").click()
    page.get_by_label("Name", exact=True).fill("Late")
    page.get_by_role("button", name="Create").dblclick()
    expect(page.get_by_role("heading", name="Late")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert Show.objects.count() == 1
