import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from aedweb.accounts.access import set_read_only
from aedweb.api.models import Token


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
    set_read_only(user, True)
    changes = [(method.upper(), path) for method, path in operations(api) if method != "get"]
    assert {api.generic(*change).status_code for change in changes} == {403}
    assert api.get("/api/recordings").status_code == 200
    set_read_only(user, False)
    assert {logged_in.generic(*change).status_code for change in changes} == {401}
    assert logged_in.get("/api/recordings").status_code == 200
