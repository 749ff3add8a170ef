import re
from unittest.mock import patch

import pytest
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from aedweb.accounts.views import Role, set_role
from aedweb.api.models import Token, issue_token


def status_with(secret):
    return (
        Client().get("/api/recordings", headers={"Authorization": f"Bearer {secret}"}).status_code
    )


def operations(api):
    for path, methods in api.get("/api/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, re.sub(r"\{\w+\}", "1", path)


def test_a_token_is_printed_stored_hashed_listed_and_revoked(user, capsys):
    call_command("token", "editor", "--name", "nightly")
    call_command("token", "editor")
    first, second = capsys.readouterr().out.split()
    assert first not in str(Token.objects.values())
    call_command("token", "editor", "--list")
    prefix, _, name = capsys.readouterr().out.splitlines()[0].split("\t")
    assert (name, status_with(first), status_with(prefix)) == ("nightly", 200, 401)
    call_command("token", "editor", "--revoke", prefix)
    assert (status_with(first), status_with(second)) == (401, 200)
    call_command("token", "editor", "--revoke")
    assert status_with(second) == 401


def test_unknown_accounts_and_tokens_are_named(user, token):
    with pytest.raises(CommandError, match="no account named 'nobody'"):
        call_command("token", "nobody")
    with pytest.raises(CommandError, match="no such token"):
        call_command("token", "editor", "--revoke", "")
    assert status_with(token) == 200


def test_a_token_ends_with_its_account(user, token):
    user.is_active = False
    user.save()
    assert status_with(token) == 401


def test_every_address_needs_a_token(api):
    others = [("get", "/api/"), ("get", "/api/docs"), ("get", "/api/openapi.json")]
    for method, path in [*operations(api), *others, ("put", "/api/recordings")]:
        response = Client().generic(method.upper(), path)
        assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer"), path
        assert "token" in response.json()["error"]


def test_read_only_tokens_and_browser_logins_only_read(api, user, logged_in):
    set_role(user, Role.READ_ONLY)
    changes = [(method.upper(), path) for method, path in operations(api) if method != "get"]
    assert {api.generic(*change).status_code for change in changes} == {403}
    assert api.get("/api/recordings").status_code == 200
    set_role(user, Role.EDITOR)
    assert {logged_in.generic(*change).status_code for change in changes} == {401}
    assert logged_in.get("/api/recordings").status_code == 200


@pytest.mark.parametrize("way", ["administrator", "own", "command"])
def test_a_new_password_revokes_the_tokens(logged_in, admin_client, admin_user, user, token, way):
    others = issue_token(admin_user)
    new = dict.fromkeys(["new_password1", "new_password2"], "battery staple")
    if way == "administrator":
        admin_client.post(reverse("accounts:reset_password", args=[user.pk]), new)
    elif way == "own":
        logged_in.post(reverse("accounts:password"), new | {"old_password": "correct horse"})
    else:
        with patch("getpass.getpass", return_value="battery staple"):
            call_command("changepassword", "editor")
    assert (status_with(token), status_with(others)) == (401, 200)


def test_a_stronger_hash_of_the_same_password_keeps_them(client, user, token):
    user.password = weak = make_password("correct horse", salt="short")
    user.save()
    client.post(reverse("accounts:login"), {"username": "editor", "password": "correct horse"})
    user.refresh_from_db()
    assert user.password != weak
    assert status_with(token) == 200
