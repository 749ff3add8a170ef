import select
import socket
import struct
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.analysis_job import index_recordings
from aedweb.api.models import issue_token
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue
from detection.audio.sidecars import SeekIndex, index_path
from tests.support.episodes import audio_seconds, make_conversation
from tests.support.factories import make_recording, run_jobs
from tests.support.site import wait_for


def make_an_hour_long(recording):
    """Of silence in a sparse file, which is as slow to encode as any sound."""
    layout = struct.pack("<IHHIIHH", 16, 1, 2, 48_000, 192_000, 4, 16)
    recording.size = 3600 * 192_000
    with Path(recording.original.path).open("wb") as file:
        file.write(b"RIFF\xff\xff\xff\xffWAVEfmt " + layout + b"data\xff\xff\xff\xff")
        file.truncate(recording.size)
    recording.save()


def encoders(server):
    return [process for process in server.family() if process.nice() > psutil.Process().nice()]


def test_a_flood_of_long_clips_stops_nothing_and_ends_with_its_clients(processes, user):
    make_an_hour_long(recording := make_recording())
    server = processes.serve("--no-worker")
    address, token = urlsplit(processes.url), f"Bearer {issue_token(user)}"
    clip = f"/api/recordings/{recording.pk}/clip?start=0&end="
    request = f"GET {clip}3600 HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n\r\n"
    clients = [socket.create_connection((address.hostname, address.port)) for _ in range(20)]
    for client in clients:
        client.sendall(request.encode())

    def answers():
        ready, _, _ = select.select(clients, [], [], 0)
        return [client.recv(500, socket.MSG_PEEK) for client in ready]

    wait_for(lambda: len(answers()) == 12)
    assert requests.get(f"{processes.url}/healthz", timeout=60).ok
    assert requests.get(f"{processes.url}{clip}2", headers={"Authorization": token}, timeout=60).ok
    assert [b" 429 " in x and b"Retry-After" in x for x in answers()] == [True] * 12
    (encoder,) = wait_for(lambda: encoders(server))
    for client in clients:
        client.close()
    wait_for(lambda: not encoder.is_running())
    # It would have to wait for any of the eight that went on.
    late = f"{processes.url}{clip.replace('start=0', 'start=3590')}4000&format=wav"
    answer = requests.get(late, headers={"Authorization": token}, timeout=60)
    assert audio_seconds(answer.content) == pytest.approx(10, abs=0.01)
    past = f"{processes.url}{clip.replace('start=0', 'start=3700')}4000"
    assert "no audio" in requests.get(past, headers={"Authorization": token}).json()["error"]
    assert "Traceback" not in server.output


@pytest.mark.django_db(transaction=True)
def test_an_analysis_keeps_a_seek_index_and_older_recordings_get_one_later():
    old, analysed = make_conversation(), make_recording(duration=8)
    Detector.objects.create_builtins()
    reanalyse(analysed, Detector.objects.builtin("svm"))
    run_jobs()
    assert len(SeekIndex.beside(analysed.original_path()).tracks[0]) >= 1
    index_path(old.original_path()).write_bytes(b"cut short")
    enqueue(index_recordings, title="Index", lane=Lane.BACKGROUND)
    run_jobs()
    assert SeekIndex.beside(old.original_path()).approach(0, 50)[1].time > 40
