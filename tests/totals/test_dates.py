import datetime
import subprocess
from importlib import import_module
from pathlib import PurePath
from shutil import which

import pytest
from django.apps import apps
from django.core.management import call_command
from hypothesis import assume, given
from hypothesis import strategies as st

from aedweb.analyses.actions import submit
from aedweb.recordings.air_time import date_of, spelled_out, typed_air_time, within
from aedweb.recordings.models import Recording
from tests.support.audio import tones, write_wav
from tests.support.factories import run_jobs

DAY = datetime.date(2024, 1, 18)


@pytest.mark.parametrize(
    "path",
    [
        "show 2024-01-18.mp3",
        "ep12_2024_01_18_12_2023.mp3",
        "news20240118.wav",
        "18.01.2024.mp3",
        "01-18-2024.mp3",
        "18th January 2024.mp3",
        "Jan 18, 2024.mp3",
        "2024年1月18日.mp3",
        "2024-01-18/hour 2.mp3",
        "2023-12-01/2024-01-18.mp3",
        "2024-01-18/take 20241340.mp3",
        "episode 2024-01-18.mp3",
        "Episode 18th January 2024.mp3",
        "2024-01-18 1984 review.mp3",
        "2024-01-18/1984 review.mp3",
        "2024-01-18 2020 vision.mp3",
        "2024-01-18 ep 1300.mp3",
        "2024-01-18 - 1235 - Title.mp3",
        "2024-01-18_0001.wav",
        "2024-01-18 1h30.mp3",
        "2024-01-18 01h30m.mp3",
        "2024-01-18 12.30 min.mp3",
        "2024-01-18 12 amazing facts.mp3",
        "2024-01-18_1411kbps.wav",
        "2024-01-18_44100.wav",
        "2024-01-18/0001.wav",
        "2024-01-18/cbs_0012.wav",
        "2024-01-18/ZOOM_0100.WAV",
        "2024-01-18/best_of_2000.mp3",
        "2024-01-18/summer 2000.mp3",
        "2024-01-18/interview 1h30.mp3",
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
        "ep 1959.mp3",
        "news 1920 kbps.mp3",
        "1920x1080.mp4",
        "IMG_2019.mov",
        "1939-1945.mp3",
        "1959/1984 review.mp3",
        "30.02.2024.mp3",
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


@pytest.mark.parametrize(
    ("tags", "path", "aired"),
    [
        ({}, "lehrer 1959.mp3", "1959"),
        ({}, "1959/a.mp3", "1959"),
        ({}, "2024/03/1984 review.mp3", "2024-03"),
        ({}, "Ep 12 March 2024.mp3", "2024-03"),
        ({}, "S01E12 March 2024.mp3", "2024-03"),
        ({}, "2015-01-18/150118_001.wav", "2015-01-18"),
        ({}, "1930-01-18/1930-01-18.wav", "1930-01-18"),
        ({}, "20240304_1300-20240304_1400.mp3", "2024-03-04T13:00:00"),
        ({}, "2024/01/18/cbs_0900.mp3", "2024-01-18T09:00:00"),
        ({}, "2024/01/18/cbs/2000.mp3", "2024-01-18T20:00:00"),
        ({}, "2024/01/18/BBC_Radio4-183002.mp3", "2024-01-18T18:30:02"),
        ({}, "2024-01-18/Journal 18h30.mp3", "2024-01-18T18:30:00"),
        ({}, "2024-01-18 Morning Edition 6am.mp3", "2024-01-18T06:00:00"),
        ({}, "20240304T130000Z.wav", "2024-03-04T14:00:00"),
        ({"date": "2024"}, "1984 review.mp3", "2024"),
        ({"year": "2024"}, "March 2024.mp3", "2024-03"),
        ({"date": "2024-03-04"}, "cbs_20240304_130000.wav", "2024-03-04T13:00:00"),
        ({"date": "2024-03-04"}, "cbs_20240305_130000.wav", "2024-03-04"),
        ({"date": "2024-03-04T00:00:00Z"}, "a.m4a", "2024-03-04"),
        ({"date": "2024-03-04T00:00:30"}, "a.mp3", "2024-03-04T00:00:30"),
        ({"date": "2024-03-04T23:30:00-05:00"}, "a.mp3", "2024-03-04T23:30:00"),
        ({"date": "2024-03-04", "creation_time": "2025-06-01T10:00:00Z"}, "a.m4a", "2024-03-04"),
        ({"date": "1970-01-01", "creation_time": "00:12:00"}, "a.wav", None),
    ],
)
def test_an_air_time_is_as_precise_as_is_known(settings, tags, path, aired):
    settings.TIME_ZONE = "Europe/Paris"
    assert date_of(tags, PurePath(path)) == aired


MOMENTS = st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2025, 12, 31))
SPELLINGS = [
    *("cbs_%Y%m%d_%H%M%S", "%Y%m%d%H%M", "%Y%m%dT%H%M", "%Y-%m-%d %H-%M-%S", "%Y/%m/%d/%H%M%S"),
    *("%Y-%m-%d_%a_%Hh%M", "%d %B %Y at %I.%M.%S %p", "%Y年%m月%d日%H時%M分", "%Y-%m-%d %H:%M"),
]


@given(MOMENTS, st.sampled_from(SPELLINGS))
def test_a_written_time_is_kept(moment, form):
    moment = moment.replace(microsecond=0, second=moment.second if "%S" in form else 0)
    assume(f"{moment:%y%m%d}" != f"{moment:%H%M%S}")
    assert date_of({}, PurePath(f"{moment:{form}}.wav")) == moment.isoformat()


@given(st.integers(1, 9999), st.sampled_from(["ep {}", "Episode_{:04}", "#{}", "{} min", "{}k"]))
def test_a_number_or_a_length_is_no_year_day_or_time(number, form):
    text = form.format(number)
    assert date_of({}, PurePath(f"{text}.mp3")) is None
    assert date_of({}, PurePath(f"{text} March 2024.mp3")) == "2024-03"
    assert date_of({}, PurePath(f"2024-01-18 {text}.mp3")) == str(DAY)


@given(MOMENTS, st.sampled_from([4, 7, 10, 19]))
def test_what_is_shown_can_be_typed(moment, precision):
    aired = moment.replace(second=0).isoformat()[:precision]
    assert typed_air_time(aired) == typed_air_time(spelled_out(aired)) == aired


@given(st.text("0123456789 :-_./thmz", max_size=30))
def test_any_name_gives_an_air_time_or_none(text):
    aired = date_of({"date": text}, PurePath(text))
    assert aired is None or typed_air_time(aired) == aired


@pytest.mark.parametrize(
    "typed", ["18/1/2024 1pm", "Thu, 18th of January 2024 at 1 p.m.", "13:00 on Jan 18, 2024"]
)
def test_people_type_in_their_own_ways(typed):
    assert typed_air_time(typed) == "2024-01-18T13:00:00"


@pytest.mark.parametrize("typed", ["4/3/24", "2024-02-30", "2024-03-04 25:00", "May 2024 13:00"])
def test_nothing_typed_is_dropped(typed):
    with pytest.raises(ValueError, match="no date that can be read"):
        typed_air_time(typed)


def test_a_period_is_within_days_only_if_all_of_it_is(db):
    days = [datetime.date(2023, 12, 1) + datetime.timedelta(n) for n in range(400)]
    edges = [day for day in days if day.day in (1, 2, 29, 30, 31)]
    periods = {f"{day}T23:59:59"[:length] for day in edges for length in (4, 7, 10, 19)}
    Recording.objects.bulk_create(Recording(aired=x, sha256=x, size=1) for x in periods)
    every = [datetime.date(2023, 1, 1) + datetime.timedelta(n) for n in range(1096)]
    covered = {x: [day for day in every if str(day).startswith(x[:10])] for x in periods}

    @given(*[st.sampled_from([None, datetime.date.min, datetime.date.max, *edges])] * 2)
    def check(since, until):
        first, last = since or every[0], until or every[-1]
        found = Recording.objects.filter(within(since, until)).values_list("aired", flat=True)
        assert {*found} == {x for x, own in covered.items() if first <= own[0] <= own[-1] <= last}

    check()


@pytest.mark.parametrize(
    ("filename", "source", "before", "after"),
    [
        ("cbs_20240304_130000.wav", "", "2024-03-04", "2024-03-04T13:00:00"),
        ("0900.mp3", "/in/2024/01/18/0900.mp3", "2024-01-18", "2024-01-18T09:00:00"),
        ("cbs_20240304_130000.wav", "", "2024-03-05", "2024-03-05"),
        ("cbs_20240304_130000.wav", "", None, None),
        ("a.mp3", "/backup 2020/in/1959/a.mp3", None, "1959"),
        ("Ep 12 March 2024.mp3", "", "2024-03-12", "2024-03"),
        ("Ep 12 March 2024.mp3", "", "2024-03-20", "2024-03-20"),
    ],
)
def test_an_upgrade_keeps_what_was_typed_or_cleared(db, filename, source, before, after):
    row = {"filename": filename, "source": source, "tags": {"copyright": "CBS"}}
    Recording.objects.create(**row, size=1, aired=before)
    import_module("aedweb.operations.migrations.0005_read_air_times").queue_job(apps, None)
    run_jobs()
    assert Recording.objects.values_list("aired", "rights").get() == (after, "CBS")


@pytest.mark.skipif(not which("ffmpeg"), reason="needs ffmpeg to write tags")
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp3", "-id3v2_version 3 -metadata date=2024-01-18"),
        ("mp3", "-id3v2_version 4 -metadata date=2024-01-18T09:00"),
        ("wav", "-write_bext 1 -metadata origination_date=2024:01:18"),
        ("m4a", "-metadata date=2024-01-18T09:00:00+01:00"),
        ("opus", "-metadata date=2024-01-18T09:00"),
    ],
)
def test_uploads_and_imports_read_tags(db, tmp_path, suffix, options):
    (tmp_path / "in").mkdir()
    path = tmp_path / "in" / f"copied 2025-06-01.{suffix}"
    command = ["ffmpeg", "-v", "error", "-i", write_wav(tmp_path / "a.wav", tones(1))]
    tags = ["title=Früh", "origination_time=09-00-00", "copyright=CBS", "description=News"]
    given = [x for tag in tags for x in ("-metadata", tag)]
    subprocess.run([*command, *options.split(), *given, path], check=True)
    uploaded = submit(path).recording
    assert uploaded.aired == "2024-01-18T09:00:00"
    assert (uploaded.description, uploaded.rights) == ("News", "CBS")
    Recording.objects.update(sha256="")
    call_command("import", path.parent)
    imported = Recording.objects.latest("pk")
    assert (imported.date, imported.title, imported.source) == (DAY, "Früh", str(path))
