import datetime
import subprocess
from pathlib import PurePath
from shutil import which

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from aedweb.analyses.actions import submit
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording
from tests.support.audio import tones, write_wav

DAY = datetime.date(2024, 1, 18)


@pytest.mark.parametrize(
    "path",
    [
        "show 2024-01-18.mp3",
        "ep12_2024_01_18_12_2023.mp3",
        "news20240118.wav",
        "20240118193000.wav",
        "20240118T1930.wav",
        "18.01.2024.mp3",
        "01-18-2024.mp3",
        "18th January 2024.mp3",
        "Jan 18, 2024.mp3",
        "2024年1月18日.mp3",
        "2024-01-18/hour 2.mp3",
        "archive/2024/01/18/0900.mp3",
        "2023-12-01/2024-01-18.mp3",
        "2024-01-18/take 20241340.mp3",
    ],
)
def test_a_date_is_found_in_a_path(path):
    assert date_of({}, PurePath(path)) == str(DAY)


@pytest.mark.parametrize(
    "path",
    [
        "01-02-2024.mp3",
        "2024-01-18/01.02.2024.mp3",
        "2024-01-18 repeat of 2023-05-05.mp3",
        "2024-02-30.mp3",
        "240118.mp3",
        "2024/01/18.mp3",
        "January 2024.mp3",
        "id 920240118.mp3",
        "a3f20240118bc94d0e77a1b2c3d4e5f6.mp3",
        "29990118.mp3",
    ],
)
def test_no_date_is_guessed(path):
    assert date_of({}, PurePath(path)) is None


@pytest.mark.parametrize("tag", ["2024", "2024-01", "0000-00-00", "1970-01-01", "03/04/2020"])
def test_a_tag_without_a_day_leaves_it_to_the_name(tag):
    assert date_of({"date": tag}, PurePath("2024-01-18.mp3")) == str(DAY)


@given(
    st.dates(datetime.date(1900, 1, 1), datetime.date(2025, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y.%m.%d", "%d %b %Y", "%d.%m.%Y"]),
    st.sampled_from(["", "Show 7 ", "ep_101_"]),
)
def test_a_written_date_is_never_read_as_another(day, form, prefix):
    ambiguous = form == "%d.%m.%Y" and day.month != day.day <= 12
    assert date_of({}, PurePath(f"{prefix}{day:{form}}.mp3")) == (None if ambiguous else str(day))


@pytest.mark.skipif(not which("ffmpeg"), reason="needs ffmpeg to write tags")
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp3", "-id3v2_version 3 -metadata date=2024-01-18"),
        ("mp3", "-id3v2_version 4 -metadata date=2024-01-18T09:00"),
        ("wav", "-write_bext 1 -metadata origination_date=2024:01:18"),
        ("m4a", "-metadata date=2024-01-18T09:00:00Z"),
        ("opus", "-metadata date=2024-01-18"),
    ],
)
def test_uploads_and_imports_read_tags(db, tmp_path, suffix, options):
    (tmp_path / "in").mkdir()
    path = tmp_path / "in" / f"copied 2025-06-01.{suffix}"
    command = ["ffmpeg", "-v", "error", "-i", write_wav(tmp_path / "a.wav", tones(1))]
    subprocess.run([*command, *options.split(), "-metadata", "title=Früh", path], check=True)
    assert submit(path).recording.date == DAY
    Recording.objects.update(sha256="")
    call_command("import", path.parent)
    imported = Recording.objects.latest("pk")
    assert (imported.date, imported.title, imported.source) == (DAY, "Früh", str(path))
