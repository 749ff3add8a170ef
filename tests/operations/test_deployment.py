import os
import shutil
import socket
import subprocess
import sys

import pytest
import requests

from tests.support.brokers import RedisBroker
from tests.support.site import Process, wait_for


def aedweb(processes, *arguments, **variables):
    process = processes.start(*arguments, **variables)
    assert process.popen.wait() == 0, process.output
    return process.output


def healthz(processes, query=""):
    return requests.get(f"{processes.url}/healthz{query}", timeout=60)


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_the_strict_check_fails_while_redis_is_down(processes):
    broker = RedisBroker(processes)
    processes.serve(AEDWEB_BROKER_URL=broker.url)
    wait_for(lambda: healthz(processes, "?strict").ok)
    broker.go_down()
    strict = healthz(processes, "?strict")
    assert (strict.status_code, strict.json()["broker"]) == (503, False)
    assert healthz(processes).ok


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_redis_over_tls_must_prove_its_name(processes):
    key, certificate = (str(processes.folder / name) for name in ("key.pem", "certificate.pem"))
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    command = ["redis-server", *options.split(), "--tls-cert-file", certificate]
    processes.processes.append(Process([*command, "--tls-key-file", key], processes.folder / "log"))
    processes.processes[-1].wait_for_output("Ready to accept connections")

    def connects(url):
        code = "from aedweb.celery import broker_answers; print(broker_answers())"
        return aedweb(processes, "shell", "-v0", "-c", code, AEDWEB_BROKER_URL=url).split()[-1]

    trusted = f"0?ssl_ca_certs={certificate}"
    assert connects(f"rediss://localhost:{port}/0") == "False"
    assert connects(f"rediss://127.0.0.1:{port}/{trusted}") == "False"
    assert connects(f"rediss://localhost:{port}/{trusted}") == "True"


@pytest.mark.parametrize("choice", ["", "1"])
def test_hsts_preload_is_the_operators_choice(processes, choice):
    variables = {"AEDWEB_URL": "https://audio.example.org", "AEDWEB_HSTS_PRELOAD": choice}
    del processes.environment["DJANGO_ALLOW_ASYNC_UNSAFE"]
    assert "no issues" in aedweb(processes, "check", "--deploy", **variables)
    server = processes.start("serve", "--port", "0", "--no-worker", **variables)
    processes.url = server.wait_for_output(r"listens at (\S+)")[1]
    assert ("preload" in healthz(processes).headers["Strict-Transport-Security"]) == bool(choice)


@pytest.mark.parametrize("arguments", [["labels", "labels.txt"], ["help"], ["import", "."]])
def test_a_closed_pipe_is_no_error(processes, tmp_path, arguments):
    (tmp_path / "labels.txt").write_text("".join(f"{n}\t{n + 1}\tmusic\n" for n in range(5000)))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "aedweb", *arguments]
    options = {"cwd": tmp_path, "env": processes.environment, "stderr": subprocess.PIPE}
    ended = subprocess.run(command, stdout=writing, **options)
    os.close(writing)
    assert (ended.returncode, b"pipe" in ended.stderr.lower()) == (0, False)
