from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from detection.core.errors import DetectionError


class AedwebCommand(BaseCommand):
    """Starts without Django's slow checks, and gives bad input its cause, not a traceback."""

    requires_system_checks: Any = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (DetectionError, OSError, OperationalError) as error:
            raise CommandError(error) from error

    def warn(self, text: str) -> None:
        self.stderr.write(text, self.style.WARNING)
