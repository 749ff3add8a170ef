"""Logging in, the first account, and the administrators' page of accounts."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import Group, User
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import models, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from aedweb.accounts import access
from aedweb.common.forms import Form

PASSWORD_HELP = "At least 8 characters, and not a common password."


class Role(models.TextChoices):
    EDITOR = "editor", "Editor"
    READ_ONLY = "read-only", "Read-only"
    ADMINISTRATOR = "administrator", "Administrator"


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    return Role.EDITOR if access.can_edit(user) else Role.READ_ONLY


def set_role(user: User, role: str) -> None:
    user.is_superuser = role == Role.ADMINISTRATOR
    user.save(update_fields=["is_superuser"])
    read_only, _ = Group.objects.get_or_create(name=access.READ_ONLY_GROUP)
    user.groups.set([read_only] if role == Role.READ_ONLY else [])


def _with_plain_help(form: Form) -> Form:
    """Django's own help for these fields is a long HTML list."""
    for name, field in form.fields.items():
        field.help_text = PASSWORD_HELP if name.endswith("password1") else ""
    return form


class AccountForm(UserCreationForm):
    role = forms.ChoiceField(choices=Role)


class Login(auth_views.LoginView):
    template_name = "accounts/login.html"
    redirect_authenticated_user = True
    extra_context = {"first_run": access.is_first_run}


class ChangePassword(SuccessMessageMixin, auth_views.PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("library:library")
    success_message = "Your password was changed."

    def get_form(self, form_class: Any = None) -> Any:
        return _with_plain_help(super().get_form())


@login_not_required
@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    """The link dies with the first account, and the last administrator cannot be removed."""
    if not (constant_time_compare(request.path, access.setup_path()) and access.is_first_run()):
        raise Http404
    form: UserCreationForm[User] = _with_plain_help(UserCreationForm(request.POST or None))
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    user = form.save()
    set_role(user, Role.ADMINISTRATOR)
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("library:library")


def _require_administrator(request: HttpRequest) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator can manage accounts.")


def list_accounts(request: HttpRequest) -> HttpResponse:
    _require_administrator(request)
    form = _with_plain_help(AccountForm(request.POST or None))
    form.fields["username"].widget.attrs.pop("autofocus", None)
    if form.is_valid():
        with transaction.atomic():
            set_role(form.save(), form.cleaned_data["role"])
        messages.success(request, f"{form.instance} can now log in.")
        return redirect("accounts:list")
    accounts = [(user, role_of(user)) for user in User.objects.order_by("username")]
    context = {"form": form, "accounts": accounts, "roles": Role.choices}
    return render(request, "accounts/list.html", context)


def _other_account(request: HttpRequest, pk: int) -> User:
    """Nobody demotes or removes themselves, so one administrator always remains."""
    _require_administrator(request)
    if pk == request.user.pk:
        raise PermissionDenied("Another administrator has to change your own account.")
    return get_object_or_404(User, pk=pk)


@transaction.atomic
def change_role(request: HttpRequest, pk: int) -> HttpResponse:
    account, role = _other_account(request, pk), request.POST.get("role", "")
    if role not in Role.values:
        raise BadRequest
    set_role(account, role)
    messages.success(request, f"The role of {account} is now {role}.")
    return redirect("accounts:list")


def reset_password(request: HttpRequest, pk: int) -> HttpResponse:
    account = _other_account(request, pk)
    form = _with_plain_help(SetPasswordForm(account, request.POST or None))
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form, "account": account})
    form.save()
    messages.success(request, f"{account} has a new password.")
    return redirect("accounts:list")


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    account = _other_account(request, pk)
    account.delete()
    messages.success(request, f"{account} was removed.")
    return redirect("accounts:list")
