import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from aedweb.accounts import access
from aedweb.accounts.access import can_edit

pytestmark = pytest.mark.django_db
NEW_ACCOUNT = {"username": "new", "password1": "a long secret", "password2": "a long secret"}


def log_in(client, password, username="editor", **extra):
    form = {"username": username, "password": password}
    return client.post(reverse("accounts:login"), form, **extra)


def test_the_first_run_link_works_once(client):
    link = access.setup_path()
    assert client.post(link, NEW_ACCOUNT, follow=True).resolver_match.url_name == "library"
    assert User.objects.get().is_superuser
    assert client.post(link, NEW_ACCOUNT | {"username": "second"}).status_code == 404
    assert User.objects.count() == 1


def test_only_the_printed_link_opens_the_first_run(client):
    assert client.post(reverse("accounts:setup", args=["é"]), NEW_ACCOUNT).status_code == 404
    login_page = client.get(reverse("accounts:login")).text
    assert "no account yet" in login_page
    assert access.setup_path() not in login_page


def test_wrong_passwords_pause_logins_from_that_address(client, user):
    codes = [log_in(client, "guess").status_code for _ in range(5)]
    assert codes == [200, 200, 200, 200, 429]
    refusal = log_in(client, "correct horse")
    assert refusal.status_code == 429
    assert "pauses for 10 min" in refusal.text
    assert log_in(client, "correct horse", REMOTE_ADDR="127.0.0.2").status_code == 302


def test_an_administrator_adds_changes_and_removes_accounts(admin_client):
    admin_client.post(reverse("accounts:list"), NEW_ACCOUNT | {"role": "read-only"})
    account = User.objects.get(username="new")
    assert not can_edit(account)

    admin_client.post(reverse("accounts:role", args=[account.pk]), {"role": "editor"})
    passwords = {"new_password1": "another secret", "new_password2": "another secret"}
    admin_client.post(reverse("accounts:reset_password", args=[account.pk]), passwords)
    account.refresh_from_db()
    assert can_edit(account)
    assert not account.is_superuser
    assert account.check_password("another secret")

    admin_client.post(reverse("accounts:remove", args=[account.pk]))
    assert not User.objects.filter(username="new").exists()


@pytest.mark.parametrize("view", ["role", "remove"])
def test_the_last_administrator_stays(admin_client, admin_user, view):
    url = reverse(f"accounts:{view}", args=[admin_user.pk])
    assert admin_client.post(url, {"role": "editor"}).status_code == 403
    assert User.objects.get().is_superuser


def test_an_editor_cannot_manage_accounts(logged_in, admin_user):
    urls = [reverse("accounts:list")] + [
        reverse(f"accounts:{view}", args=[admin_user.pk])
        for view in ("role", "reset_password", "remove")
    ]
    assert [logged_in.post(url).status_code for url in urls] == [403] * 4


def test_a_read_only_account_can_change_its_password_and_log_out(read_only, user):
    new = {"new_password1": "another secret", "new_password2": "another secret"}
    read_only.post(reverse("accounts:password"), new | {"old_password": "correct horse"})
    user.refresh_from_db()
    assert user.check_password("another secret")
    read_only.post(reverse("accounts:logout"))
    assert read_only.get("/").status_code == 302


def test_a_new_password_ends_a_lockout(client, admin_client, user):
    url = reverse("accounts:login")
    for _ in range(5):
        refusal = client.post(url, {"username": "editor", "password": "wrong"})
    assert refusal.status_code == 429
    new = dict.fromkeys(["new_password1", "new_password2"], "battery staple")
    admin_client.post(reverse("accounts:reset_password", args=[user.pk]), new)
    assert client.post(url, {"username": "editor", "password": "battery staple"}).status_code == 302


@pytest.mark.parametrize("button", ["/accounts/logout/", "/library/1/delete"])
@pytest.mark.parametrize(
    ("page", "end"),
    [("/?q=news", "/?q=news"), ("/library/1/delete", "/"), (None, "/")],
    ids=["a page", "a form's answer", "unknown"],
)
def test_a_login_after_a_button_returns_to_its_page(client, user, button, page, end):
    headers = {"Referer": f"http://testserver{page}"} if page else {}
    login_page = client.post(button, headers=headers, follow=True)
    assert ("nothing was changed" in login_page.text) == ("logout" not in button)
    form = {"username": "editor", "password": "correct horse", "next": login_page.context["next"]}
    url = login_page.wsgi_request.build_absolute_uri()
    answer = client.post(url, form, headers={"Referer": url}, follow=True)
    assert (answer.status_code, answer.redirect_chain[-1][0]) == (200, end)
