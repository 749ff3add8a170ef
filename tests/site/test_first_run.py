"""A newcomer's first minutes, from an empty data directory.

`AEDWEB_TEST_COMMAND` may name an installed `aedweb` to try in place of the checkout's.
"""

import os
import re
import signal
import stat
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from tests.support.audio import tones, write_wav
from tests.support.site import Process

ROOT = Path(__file__).parents[2]
HEAVY = "av celery faster_whisper librosa ninja onnxruntime openpyxl pandas plotly scipy sklearn"


from_every_source = pytest.mark.parametrize(
    "command",
    ["checkout", *(pytest.param(x, marks=pytest.mark.packaging) for x in ("wheel", "git"))],
    indirect=True,
)


def pip(*arguments, python=sys.executable):
    command = [sys.executable, "-m", "pip", "--python", python, *arguments]
    # With the checkout on its path, pip could take the package for installed.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ended = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Puts aedweb and only its requirements into a new environment, outside the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, symlinks=True)
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    sources = {"wheel": next(folder.glob("aedweb-*.whl")), "git": f"git+{ROOT.as_uri()}"}

    def install_from(source):
        pip("uninstall", "--yes", "aedweb", python=folder / "bin/python")
        pip("install", "--no-compile", sources[source], python=folder / "bin/python")
        return folder / "bin/aedweb"

    return install_from


@pytest.fixture(scope="module")
def command(request):
    source = getattr(request, "param", "checkout")
    if source != "checkout":
        return [request.getfixturevalue("install")(source)]
    installed = os.environ.get("AEDWEB_TEST_COMMAND")
    return [installed] if installed else [sys.executable, ROOT / "manage.py"]


@pytest.fixture
def data(tmp_path):
    return tmp_path / "my data"


@pytest.fixture
def environment(data):
    for_tests_only = {"CELERY_CONFIG_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE", "PYTHONPATH"}
    inherited = {name: os.environ[name] for name in os.environ.keys() - for_tests_only}
    return inherited | {"AEDWEB_DATA_DIR": str(data), "AEDWEB_BROKER_URL": ""}


@pytest.fixture
def aedweb(command, environment, tmp_path):
    def run(*arguments, **variables):
        options = {"env": environment | variables, "cwd": tmp_path, "text": True}
        return subprocess.run([*command, *arguments], capture_output=True, **options)

    return run


@pytest.fixture
def serve(command, environment, tmp_path):
    servers = []

    def start(*arguments, **variables):
        line = [*command, "serve", "--port", "0", *arguments]
        servers.append(Process(line, tmp_path / "serve.log", environment | variables))
        return servers[0]

    yield start
    for server in servers:
        server.kill()
        print(server.output)


@from_every_source
def test_from_the_printed_link_to_a_timeline(serve, browser, data, tmp_path):
    server = serve()
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        page, failures = context.new_page(), []
        page.on("response", lambda answer: answer.status >= 400 and failures.append(answer.url))
        page.goto(server.wait_for_output(r"http://\S+/setup/\S+")[0])
        page.get_by_label("Username").fill("producer")
        page.get_by_label("Password", exact=True).fill("a long secret")
        page.get_by_label("Password confirmation").fill("a long secret")
        page.get_by_role("button", name="Create account").click()

        expect(page.get_by_text("No recordings yet")).to_be_visible()
        page.set_input_files("[type=file]", write_wav(tmp_path / "Pilot.wav", tones(20)))
        expect(page.locator(".recording")).to_have_attribute("data-state", "done")
        page.get_by_role("link", name="Pilot").click()
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        assert not failures

    server.signal_all(signal.SIGINT)
    assert server.popen.wait(60) == 0
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    assert stat.S_IMODE((data / "secret_key").stat().st_mode) == 0o600


def test_createsuperuser_works_on_a_fresh_data_directory(aedweb):
    arguments = ["createsuperuser", "--noinput", "--username", "boss", "--email", ""]
    assert aedweb(*arguments, DJANGO_SUPERUSER_PASSWORD="a long secret").returncode == 0
    assert "already taken" in aedweb(*arguments).stderr


@from_every_source
def test_starting_a_command_imports_nothing_heavy(aedweb, data):
    imports = aedweb("version", PYTHONPROFILEIMPORTTIME="1").stderr
    imported = set(re.findall(r"\| +([a-z_]+)", imports))
    assert {"django", "axes"} < imported
    assert not imported & set(HEAVY.split())
    assert not (data / "db.sqlite3").exists()


def test_the_deployment_checks_are_clean_behind_an_https_proxy(aedweb):
    arguments = ["check", "--deploy", "--fail-level", "WARNING"]
    result = aedweb(*arguments, AEDWEB_URL="https://audio.example.org")
    # HSTS preload is the operator's choice.
    assert "no issues (1 silenced)" in result.stdout, result.stderr


@from_every_source
def test_the_migrations_match_the_models(aedweb):
    assert "No changes detected" in aedweb("makemigrations", "--check", "--dry-run").stdout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AEDWEB_URL", "audio.example.org"),
        ("AEDWEB_CORES", "many"),
        ("AEDWEB_DATABASE_URL", "postgress://db/aedweb"),
        ("AEDWEB_BROKER_URL", "localhost:6379"),
    ],
)
def test_a_bad_setting_is_named(aedweb, name, value):
    result = aedweb("serve", **{name: value})
    assert result.returncode == 1
    assert result.stderr.startswith(name)


def test_behind_a_proxy_only_its_address_and_https_are_served(processes):
    public = {"AEDWEB_URL": "https://audio.example.org"}
    server = processes.start("serve", "--port", "0", "--no-worker", **public)
    login = server.wait_for_output(r"listens at (\S+)")[1] + "/accounts/login/"

    def get(host, protocol):
        headers = {"Host": host, "X-Forwarded-Proto": protocol}
        return requests.get(login, headers=headers, allow_redirects=False, timeout=60)

    page = get("audio.example.org", "https")
    assert page.status_code == 200
    assert "Secure" in page.headers["Set-Cookie"]
    assert "Strict-Transport-Security" in page.headers
    assert get("audio.example.org", "http").headers["Location"].startswith("https://audio.")
    assert "AEDWEB_URL" in get("other.example.org", "https").text
