"""The site's settings, with a throw-away data directory."""

import os
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_cache_path

_data = tempfile.TemporaryDirectory(prefix="aedweb-tests-", ignore_cleanup_errors=True)

# A developer's own site is never touched: only the model settings are inherited.
for _name in ("DATABASE_URL", "MEDIA_DIR", "URL", "TRUSTED_PROXY", "SECRET_KEY", "LLM_URL"):
    os.environ.pop(f"AEDWEB_{_name}", None)
os.environ["AEDWEB_DATA_DIR"] = _data.name
_broker = os.environ.get("AEDWEB_TEST_BROKER_URL", "")
if _broker and (_process := os.environ.get("PYTEST_XDIST_WORKER")):
    # A Redis database for each process, so that none takes another's messages.
    _broker = urlsplit(_broker)._replace(path=_process.removeprefix("gw")).geturl()
os.environ["AEDWEB_BROKER_URL"] = _broker
# Playwright keeps an event loop in the tests' thread, which Django mistakes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
os.environ["CELERY_CONFIG_MODULE"] = "tests.support.celery_config"
os.environ.setdefault("AEDWEB_MODEL_DIR", str(user_cache_path("aedweb-tests") / "models"))
os.environ.setdefault("AEDWEB_TRANSCRIBER", "openai/whisper-tiny")
# The cores are for tests that run side by side. A library's idle threads would spin on them.
for _name in ("AEDWEB_CORES", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(_name, "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

from aedweb.settings import *  # noqa: E402, F403
from aedweb.settings import DATABASES  # noqa: E402

if _url := os.environ.get("AEDWEB_TEST_DATABASE_URL"):
    import dj_database_url

    DATABASES["default"] = dj_database_url.parse(_url)
else:
    # A file, because threads cannot share an in-memory database as they share a real one.
    DATABASES["default"]["TEST"] = {"NAME": Path(_data.name) / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

# Quick hashes for the tests' own accounts; the second reads those that a real server made.
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
]
WHITENOISE_AUTOREFRESH = True
