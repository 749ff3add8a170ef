"""The one-time link that creates the first account."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac


def is_first_run() -> bool:
    return not User.objects.exists()


def setup_path() -> str:
    return reverse("accounts:setup", args=[_token()])


def opens_setup(token: str) -> bool:
    """The link dies with the first account, and the last administrator cannot be removed."""
    return constant_time_compare(token, _token()) and is_first_run()


def _token() -> str:
    return salted_hmac("aedweb.first-run", "setup", algorithm="sha256").hexdigest()[:32]
