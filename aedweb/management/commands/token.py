from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser
from django.utils.timezone import localtime

from aedweb.api.models import PREFIX_LENGTH, issue_token
from aedweb.common.forms import plain_text
from aedweb.management.base import AedwebCommand

EVERY_TOKEN = "all"


class Command(AedwebCommand):
    help = "Print a new API token for an account, or list or revoke its tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="USERNAME")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--name", default="", help="a reminder of what the new token is for")
        action.add_argument("--list", action="store_true", help="show the account's tokens")
        which = "a token, or its start as --list shows it; without one, all of the account's"
        action.add_argument("--revoke", nargs="?", const=EVERY_TOKEN, metavar="TOKEN", help=which)

    def handle(self, *, username: str, name: str, revoke: str | None, **options: Any) -> None:
        if not (user := User.objects.filter(username=username).first()):
            raise CommandError(f"There is no account named {username!r}.")
        if options["list"]:
            for token in user.tokens.all():
                made = f"{localtime(token.created_at):%Y-%m-%d %H:%M}"
                self.stdout.write(f"{token.prefix}\t{made}\t{token.name}")
        elif revoke is not None:
            which = {} if revoke == EVERY_TOKEN else {"prefix": revoke[:PREFIX_LENGTH]}
            count, _ = user.tokens.filter(**which).delete()
            if not count:
                raise CommandError(f"{user} has no such token.")
            self.stdout.write(f"Revoked {count} of {user}'s tokens.")
        else:
            self.stdout.write(issue_token(user, plain_text(name)))
