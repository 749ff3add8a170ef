"""Who may do what, enforced in one place for every page."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import AnonymousUser, Group, User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from aedweb.common.errors import error_response, from_script

READ_ONLY_GROUP = "read-only"
READ_ONLY_MESSAGE = "Your account is read-only."
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
OWN_ACCOUNT_VIEWS = ("accounts:logout", "accounts:password")


def can_edit(user: User | AnonymousUser) -> bool:
    return user.is_authenticated and not user.groups.filter(name=READ_ONLY_GROUP).exists()


def set_read_only(user: User, read_only: bool) -> None:
    group, _ = Group.objects.get_or_create(name=READ_ONLY_GROUP)
    if read_only:
        user.groups.add(group)
    else:
        user.groups.remove(group)


def permissions(request: HttpRequest) -> dict[str, bool]:
    """Lets templates hide the controls that the account cannot use."""
    return {"can_edit": hasattr(request, "user") and can_edit(request.user)}


class AccessMiddleware(LoginRequiredMiddleware):
    """Every view needs a login, and a read-only account may only look.

    The API is left to its own check, which reads bearer tokens and answers in JSON.
    """

    def process_view(
        self,
        request: HttpRequest,
        view_func: Callable[..., HttpResponseBase],
        view_args: tuple[Any, ...],
        view_kwargs: dict[Any, Any],
    ) -> HttpResponseBase | None:
        if request.path_info.startswith("/api/") or not getattr(view_func, "login_required", True):
            return None
        if not request.user.is_authenticated:
            if from_script(request):
                return error_response(request, 401, "You are logged out. Reload the page.")
            return self.handle_no_permission(request, view_func)
        own_account = (
            request.resolver_match and request.resolver_match.view_name in OWN_ACCOUNT_VIEWS
        )
        if request.method not in SAFE_METHODS and not own_account and not can_edit(request.user):
            raise PermissionDenied(READ_ONLY_MESSAGE)
        return None
