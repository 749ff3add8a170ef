"""Plain HTTP against a real server, as a logged-in browser would send it."""

import requests
from django.conf import settings
from django.urls import reverse

CSRF_TOKEN = "t" * 32


def browser_headers(client):
    """Headers that carry the Django test client's login."""
    session = client.cookies[settings.SESSION_COOKIE_NAME]
    return {
        "Cookie": f"{session.key}={session.value}; {settings.CSRF_COOKIE_NAME}={CSRF_TOKEN}",
        "X-CSRFToken": CSRF_TOKEN,
        "Accept": "application/json",
    }


def post(site, client, path, **options):
    return requests.post(site.url + path, headers=browser_headers(client), timeout=300, **options)


def upload(site, client, path):
    with path.open("rb") as file:
        return post(site, client, reverse("library:upload"), files={"file": file})


def settings_of(client, show):
    """What a show's Settings page would post if nothing were changed."""
    form = client.get(f"/shows/{show.pk}/settings/").context["form"]
    return {field.name: field.value() for field in form if field.value() is not None}
