"""The site's settings, with a throw-away data directory."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

_data = tempfile.TemporaryDirectory(prefix="aedweb-tests-", ignore_cleanup_errors=True)

# A developer's own site is never touched: only the model settings are inherited.
for _name in ("DATABASE_URL", "MEDIA_DIR", "URL", "TRUSTED_PROXY", "SECRET_KEY"):
    os.environ.pop(f"AEDWEB_{_name}", None)
os.environ["AEDWEB_DATA_DIR"] = _data.name
os.environ["AEDWEB_BROKER_URL"] = os.environ.get("AEDWEB_TEST_BROKER_URL", "")
# Playwright keeps an event loop in the tests' thread, which Django mistakes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
os.environ["CELERY_CONFIG_MODULE"] = "tests.support.celery_config"
os.environ.setdefault("AEDWEB_MODEL_DIR", str(user_cache_path("aedweb-tests") / "models"))
os.environ.setdefault("AEDWEB_TRANSCRIBER", "openai/whisper-tiny")

from aedweb.settings import *  # noqa: E402, F403
from aedweb.settings import DATABASES  # noqa: E402

if _url := os.environ.get("AEDWEB_TEST_DATABASE_URL"):
    import dj_database_url

    DATABASES["default"] = dj_database_url.parse(_url)
else:
    # A file, because threads cannot share an in-memory database as they share a real one.
    DATABASES["default"]["TEST"] = {"NAME": Path(_data.name) / "test.sqlite3"}

# Quick hashes for the tests' own accounts; the second reads those that a real server made.
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
]
WHITENOISE_AUTOREFRESH = True
