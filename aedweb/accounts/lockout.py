from axes.utils import reset
from django.contrib.auth.models import User


class EndLockout:
    """Listed among the password validators, which Django tells of every new password."""

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def get_help_text(self) -> str:
        return ""

    def password_changed(self, password: str, user: User) -> None:
        reset(username=user.get_username())
