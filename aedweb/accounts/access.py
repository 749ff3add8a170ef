"""Who may do what, enforced in one place for every page, and how the first account is made."""

from typing import Any
from urllib.parse import SplitResult, urlsplit

from axes.utils import reset
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from aedweb.common.errors import error_response, from_script
from aedweb.common.forms import View

READ_ONLY_GROUP = "read-only"
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
OWN_ACCOUNT_VIEWS = ("accounts:logout", "accounts:password")


def can_edit(user: User | AnonymousUser) -> bool:
    return user.is_authenticated and not user.groups.filter(name=READ_ONLY_GROUP).exists()


def permissions(request: HttpRequest) -> dict[str, bool]:
    """Lets templates hide the controls that the account cannot use."""
    return {"can_edit": hasattr(request, "user") and can_edit(request.user)}


class AccessMiddleware(LoginRequiredMiddleware):
    """Every view needs a login, and a read-only account may only look."""

    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponseBase | None:
        if not getattr(view, "login_required", True):
            return None
        if not request.user.is_authenticated:
            if from_script(request):
                return error_response(request, 401, "You are logged out. Reload the page.")
            if request.method not in SAFE_METHODS:
                return _log_in_and_go_back(request)
            return self.handle_no_permission(request, view)
        match = request.resolver_match
        own_account = match and match.view_name in OWN_ACCOUNT_VIEWS
        if request.method not in SAFE_METHODS and not own_account and not can_edit(request.user):
            raise PermissionDenied("Your account is read-only.")
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # The page that a login goes back to may itself have been the answer to a form.
        if response.status_code == 405 and _referrer(request).path == reverse("accounts:login"):
            return redirect(settings.LOGIN_REDIRECT_URL)
        return response


def _log_in_and_go_back(request: HttpRequest) -> HttpResponseBase:
    """To the page that had the button, since the button's own address may show no page."""
    if request.path != reverse("accounts:logout"):
        messages.warning(request, "You were logged out, so nothing was changed.")
    page = _referrer(request)._replace(scheme="", netloc="")
    return redirect_to_login(page.geturl())


def _referrer(request: HttpRequest) -> SplitResult:
    """Empty unless it is a page of this site."""
    address = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(address, request.get_host())
    return urlsplit(address if is_ours else "")


class OnNewPassword:
    """Ends the account's lockout, and revokes its API tokens as Django does its logins.

    It is listed among the password validators, which Django tells of every new password, but
    not of a stronger hash of the old one.
    """

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def get_help_text(self) -> str:
        return ""

    def password_changed(self, password: str, user: User) -> None:
        user.tokens.all().delete()
        reset(username=user.get_username())


def is_first_run() -> bool:
    return not User.objects.exists()


def setup_path() -> str:
    """The one-time link that creates the first account."""
    token = salted_hmac("aedweb.first-run", "setup", algorithm="sha256").hexdigest()[:32]
    return reverse("accounts:setup", args=[token])
