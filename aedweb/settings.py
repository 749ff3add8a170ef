"""Every setting that a user may change comes from the environment; see docs/deployment.md."""

import os
import secrets
import tempfile
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfoNotFoundError

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from tzlocal import get_localzone_name

from detection.core.runtime import Runtime, data_folder, folder, text, usable_cores


def _count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"AEDWEB_{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def _url(name: str, *schemes: str) -> str:
    value = text(name)
    if value and not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        # The value is left out, as it may hold a password.
        raise ImproperlyConfigured(f"AEDWEB_{name} must start with {schemes[0]}://")
    return value


def _time_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except ZoneInfoNotFoundError:
        # The machine's files disagree, which is no reason not to start.
        return "UTC"


def _make_private(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"aedweb cannot keep its data in {path}: {error}") from error
    return path


def _secret_key(path: Path) -> str:
    """The key in the file, made on first use. Of processes that start together, one wins."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def _package_folder(name: str) -> Path:
    """Found without importing the package, which would slow every command's start."""
    spec = find_spec(name)
    assert spec and spec.origin, f"{name} is not installed"
    return Path(spec.origin).parent


# Data

DATA_DIR = _make_private(data_folder())
SECRET_KEY_FILE = DATA_DIR / "secret_key"
SECRET_KEY = text("SECRET_KEY") or _secret_key(SECRET_KEY_FILE)

MEDIA_ROOT = folder("MEDIA_DIR", DATA_DIR / "media")
# Unfinished files lie on the same disk as the media, so that finishing one is a rename.
# Workers sweep this folder, so it has a name that nobody else would use.
SCRATCH_DIR = _make_private(_make_private(MEDIA_ROOT) / "tmp" / "aedweb-scratch")
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "aedweb.recordings.files.TidyUploadHandler",
]
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
# One for each recording of the largest report.
DATA_UPLOAD_MAX_NUMBER_FILES = 500
MAX_UPLOAD_BYTES = 4 * 2**30
VIDEO_BYTES = _count("VIDEO_MB", 2000) * 2**20
PLAYBACK_BYTES = _count("PLAYBACK_MB", 2000) * 2**20

_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "db.sqlite3",
}
if _database_url := _url("DATABASE_URL", "postgresql", "postgres", "sqlite"):
    try:
        _database = dict(dj_database_url.parse(_database_url))
    except ValueError as error:
        raise ImproperlyConfigured(f"AEDWEB_DATABASE_URL cannot be read: {error}") from error
if _database["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads and then writes fails instead of waiting.
    _database["OPTIONS"] = {
        # Each of the server's many threads has its own page cache; the system's serves them all.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-400",
        "timeout": 60,
        "transaction_mode": "IMMEDIATE",
    }
else:
    _database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DATABASES = {"default": _database | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Models and jobs

_models = Runtime()
MODEL_DIR, ENCODER = _models.cache, _models.encoder
TRANSCRIBER, EMBEDDER = _models.transcriber, _models.embedder
LLM_URL, LLM_MODEL, LLM_KEY = _url("LLM_URL", "http", "https"), text("LLM_MODEL"), text("LLM_KEY")

# The dotted names of functions that take a recording once its derived rows have changed.
AFTER_REBUILD: list[str] = [
    "aedweb.analyses.writing.request_writing",
    "aedweb.clips.videos.queue_if_new",
    "aedweb.search.index.update_index",
]

BROKER_URL = (
    _url("BROKER_URL", "redis", "rediss", "redis+socket", "sqla+sqlite")
    or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
)
CORES = _count("CORES", usable_cores())
JOB_TIMEOUT = timedelta(seconds=_count("JOB_TIMEOUT", 20))
FEED_PRIVATE_HOSTS = text("FEED_PRIVATE_HOSTS").lower().replace(",", " ").split()

# Address

DEBUG = False
PUBLIC_URL = _url("URL", "https", "http").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if not _public.hostname or _public.path:
        raise ImproperlyConfigured("AEDWEB_URL must look like https://audio.example.org")
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
TRUSTED_PROXY = text("TRUSTED_PROXY", "127.0.0.1" if PUBLIC_URL else "")
HTTPS = PUBLIC_URL.startswith("https://")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = HTTPS
if (_preload := text("HSTS_PRELOAD", "0")) not in {"0", "1"}:
    raise ImproperlyConfigured(f"AEDWEB_HSTS_PRELOAD must be 0 or 1, not {_preload!r}.")
SECURE_HSTS_PRELOAD = _preload == "1"
# Leaving the browsers' preload list takes months, so Django's advice to join it is silenced.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SECURE_REDIRECT_EXEMPT = ["^healthz$"]

# Django

INSTALLED_APPS = [
    *("aedweb", "aedweb.jobs", "aedweb.accounts", "aedweb.recordings", "aedweb.detectors"),
    *("aedweb.analyses", "aedweb.truth", "aedweb.episodes", "aedweb.clips", "aedweb.library"),
    *("aedweb.search", "aedweb.sounds", "aedweb.feeds", "aedweb.reports", "aedweb.training"),
    *("aedweb.operations", "aedweb.api"),
    *("django.contrib.auth", "django.contrib.contenttypes", "django.contrib.humanize"),
    *("django.contrib.messages", "django.contrib.sessions", "django.contrib.staticfiles"),
    *("axes", "django_htmx"),
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    # Around the session, so that a repeated login is given the cookies of the first.
    "aedweb.common.idempotency.RepeatedPostMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "aedweb.api.definition.TokenMiddleware",
    # Before the CSRF check, which would store a stranger's upload in order to read the form.
    "aedweb.accounts.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "aedweb.common.errors.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "aedweb.urls"
CSRF_FAILURE_VIEW = "aedweb.common.errors.csrf_failure"
TIME_ZONE = _time_zone()
USE_I18N = False

# A wheel holds templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.static",
                "aedweb.common.formatting",
                "aedweb.recordings.air_time",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "aedweb.accounts.access.permissions",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _assets / "static",
    ("plotly", _package_folder("plotly") / "package_data"),
    ("ninja", _package_folder("ninja") / "static" / "ninja"),
]
WHITENOISE_USE_FINDERS = True

# Accounts and security

LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:login"
LOGIN_REDIRECT_URL = "library:library"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
] + [{"NAME": "aedweb.accounts.access.OnNewPassword"}]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
# By both, so that a colleague's typing errors do not lock out a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        # Plotly writes style elements, and draws its downloadable images through blobs.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "aedweb": {"level": "INFO"},
        "django": {"level": "ERROR"},
        # Its warnings quote whole addresses, and a private feed's is a secret.
        "urllib3": {"level": "CRITICAL"},
        "waitress.queue": {"level": "ERROR"},
    },
}
