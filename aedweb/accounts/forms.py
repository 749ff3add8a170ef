from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User
from django.db import models

from aedweb.accounts.access import can_edit, set_read_only

PASSWORD_HELP = "At least 8 characters, and not a common password."


class Role(models.TextChoices):
    EDITOR = "editor", "Editor"
    READ_ONLY = "read-only", "Read-only"
    ADMINISTRATOR = "administrator", "Administrator"


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    return Role.EDITOR if can_edit(user) else Role.READ_ONLY


def set_role(user: User, role: str) -> None:
    user.is_superuser = role == Role.ADMINISTRATOR
    user.save(update_fields=["is_superuser"])
    set_read_only(user, role == Role.READ_ONLY)


class PlainHelp(forms.Form):
    """Django's own help for these fields is a long HTML list."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.help_text = PASSWORD_HELP if name.endswith("password1") else ""


class FirstAccountForm(PlainHelp, auth_forms.UserCreationForm):
    pass


class AccountForm(FirstAccountForm):
    role = forms.ChoiceField(choices=Role)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


class OwnPasswordForm(PlainHelp, auth_forms.PasswordChangeForm):
    pass


class NewPasswordForm(PlainHelp, auth_forms.SetPasswordForm):
    pass
