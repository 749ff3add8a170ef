import hashlib
import secrets

from django.contrib.auth.models import User
from django.db import models

PREFIX_LENGTH = 12


class Token(models.Model):
    """Only a hash is kept; a fast one is enough for so long a secret. `prefix` names it."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=PREFIX_LENGTH)
    name = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]


def issue_token(user: User, name: str = "") -> str:
    secret = f"aed_{secrets.token_urlsafe(32)}"
    user.tokens.create(digest=_digest(secret), prefix=secret[:PREFIX_LENGTH], name=name)
    return secret


def owner_of(secret: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(secret), is_active=True).first()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
