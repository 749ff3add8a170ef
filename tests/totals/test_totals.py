import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from aedweb.recordings.models import Recording, Show
from aedweb.totals import tables
from detection.core.events import Event, Span
from tests.support.episodes import Editor
from tests.support.factories import make_analysis, make_recording

FORMULA = "=1+1 <b>%{x}</b>"
EVENTS = (
    Event(Span(0, 18), "music", 0.9),
    Event(Span(12, 24), "speech", 0.9, "S1", "female"),
    Event(Span(24, 27), "laughter", 0.9),
    Event(Span(30, 54), "speech", 0.9, "S2", "male"),
)
# Audio, speech, women, men, music alone, music under speech and reactions, for one recording.
MINUTES = [1, 0.6, 0.2, 0.4, 0.2, 0.1, 0.05]


@pytest.fixture
def library(transactional_db):
    news, days = Show.objects.create(name=FORMULA), [date(2024, 1, 31), date(2024, 1, 1)]
    for number, day in enumerate([date(2024, 3, 1), *days, None]):
        made = make_analysis(EVENTS, title=f"Episode {number}", show=news if number < 2 else None)
        Recording.objects.filter(pk=made.recording_id).update(aired=day)
    make_recording("Waiting", duration=1)


def printed(capsys, *options):
    call_command("totals", *options)
    return list(csv.reader(io.StringIO(capsys.readouterr().out)))


def test_months_add_up_and_the_undated_have_a_row(library, capsys):
    heading, *rows = printed(capsys, "--by", "month")
    assert heading[:4] == ["month", "recordings", "audio_minutes", "speech_minutes"]
    assert [row[:2] for row in rows] == [["2024-01", "2"], ["2024-03", "1"], ["undated", "1"]]
    for _, count, *minutes in rows:
        expected = [*(int(count) * x for x in MINUTES), 0.3333, 0.6667]
        assert list(map(float, minutes)) == pytest.approx(expected)
    assert heading[-2:] == ["female_share", "male_share"]


def test_choices_narrow_the_totals(library, capsys):
    rows = printed(capsys, "--by", "recording", "--since", "2024-01-31", "--until", "2024-03-01")
    assert [row[1] for row in rows[1:]] == ["Episode 1", "Episode 0"]
    assert [row[:2] for row in printed(capsys, "--by", "show")[1:]] == [
        [f"'{FORMULA}", "2"],
        ["", "2"],
    ]
    assert len(printed(capsys, "--by", "recording", "--show", FORMULA.upper())) == 3
    for options, cause in [(["--show", "Nope"], "no show"), (["--since", "1/2/24"], "valid date")]:
        with pytest.raises(CommandError, match=cause):
            call_command("totals", *options)


def test_corrections_count_in_the_api_and_both_downloads(library, logged_in):
    editor = Editor(logged_in, Recording.objects.get(title="Episode 0"))
    editor.change("add-event", start=54, end=60, label="music")
    first = logged_in.get("/api/totals?by=show").json()["items"][0]
    assert (first["show"], first["music_alone_minutes"]) == (FORMULA, 0.5)
    content = logged_in.get("/api/totals/downloads/xlsx?by=show").getvalue()
    heading, cells, _ = openpyxl.load_workbook(io.BytesIO(content)).active.rows
    assert {key.value: cell.value for key, cell in zip(heading, cells, strict=True)} == first
    assert cells[0].data_type == "s"
    text = logged_in.get("/totals.csv?by=show").getvalue().decode("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(text)))["music_alone_minutes"] == "0.5"


def test_the_page_takes_chosen_recordings_as_its_downloads_do(library, logged_in):
    ids = [Recording.objects.get(title=f"Episode {number}").pk for number in (1, 2)]
    (month,) = logged_in.get("/totals/", {"recording": ids}).context["rows"]
    rows = logged_in.get(month["url"]).context["rows"]
    assert [row["name"] for row in rows] == ["Episode 2", "Episode 1"]


def add(events, title, aired):
    pk = make_analysis(events, title=title).recording_id
    Recording.objects.filter(pk=pk).update(aired=aired)
    return pk


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def cells_of(response):
    heading, *rows = openpyxl.load_workbook(io.BytesIO(response.getvalue())).active.values
    return [dict(zip(heading, row, strict=False)) for row in rows]


def test_a_year_alone_has_a_row_of_its_own_and_a_day_is_a_date(library, logged_in, capsys):
    Recording.objects.filter(title="Episode 3").update(aired="2024")
    add(EVENTS[:1], "Song", "1959")
    years = printed(capsys, "--by", "year")[1:]
    assert [(x[0], x[1], x[-1]) for x in years] == [("1959", "1", ""), ("2024", "4", "0.6667")]
    months = logged_in.get("/totals/").context["rows"]
    assert [x["name"] for x in months] == ["1959", "2024", "2024-01", "2024-03"]
    assert [x["name"] for x in logged_in.get(months[1]["url"]).context["rows"]] == ["Episode 3"]
    dates = [x["date"] for x in cells_of(logged_in.get("/totals.xlsx?by=recording"))]
    assert dates[:3] == ["1959", "2024", datetime(2024, 1, 1)]
    assert "1 recording dated only by year" in logged_in.get("/totals/?since=2024-02-01").text


def test_saved_sounds_are_counted_and_named_and_a_cut_parts_a_piece(library, logged_in, capsys):
    editor = Editor(logged_in, recording := Recording.objects.get(title="Episode 0"))
    for start in (0, 3, 40):
        editor.change("add-event", start=start, end=start + 3, label="Ident")
    editor.change("alter-event", old_start=0, old_label="music", start=0, end=8, label="music")
    editor.change("add-event", start=8, end=18, label="music")
    assert printed(capsys, "--by", "sound")[1:] == [["Ident", "1", "3", "0.15"]]
    assert printed(capsys, "--by", "sound", "--until", "2024-02-01")[1:] == []
    assert "Ident" in logged_in.get("/totals/").text
    log = rows_of(logged_in.get(f"/api/music-log/downloads/csv?recording={recording.pk}"))
    assert [(x["end"], x["use"], x["sounds"]) for x in log] == [
        ("8.0", "alone", "Ident"),
        ("18.0", "under speech", ""),
    ]
    own = rows_of(logged_in.get(editor.url("export", "music-log")))
    assert log == [x | {"show": f"'{FORMULA}", "recording": str(recording.pk)} for x in own]


def test_the_log_goes_by_the_clock_for_any_selection(library, logged_in, capsys, monkeypatch):
    late = [Event(Span(0, 5), "music"), Event(Span(40, 50), "music")]
    pk = add(late, "Late", "2024-01-01T23:59:30")
    add(late[:1], "Rival", "2024-01-01T23:59:45")
    log = cells_of(logged_in.get("/music-log.xlsx"))
    titles = ["Episode 2", "Late", "Rival", "Late", "Episode 1", "Episode 0", "Episode 3"]
    assert [x["title"] for x in log] == titles
    assert [x["clock_start"] for x in log[::3]] == [None, datetime(2024, 1, 2, 0, 0, 10), None]
    overall = logged_in.get("/totals/").context["overall"]
    seconds = [sum(x[f"{use}_seconds"] for x in log) for use in ("alone", "under_speech")]
    assert [f"{x / 60:.1f}" for x in seconds] == overall[5:7]
    assert len(rows_of(logged_in.post("/music-log.csv", {"recordings": pk}))) == 2
    assert len(rows_of(logged_in.get("/music-log.csv?q=episode&since=2024-01-02"))) == 2
    monkeypatch.setattr(tables, "MOST_HOURS", 0.05)
    assert "covers at most" in logged_in.get("/music-log.csv").text
    assert len(printed(capsys, "--music-log")) == 1 + len(titles)
    for unknown in (pk + 9, 10**30, "x"):
        assert logged_in.get(f"/music-log.csv?recording={unknown}").status_code == 400


@pytest.mark.no_worker
def test_the_page_charts_months_and_opens_one(page, library):
    page.goto("/totals/")
    expect(page.get_by_text("1 recording not analysed yet")).to_be_visible()
    expect(page.locator("#sounds .xtick")).to_have_text(["2024-01", "2024-03", "Undated"])
    expect(page.locator("#sounds").get_by_text("Undated")).to_be_visible()
    page.get_by_role("link", name="2024-01").click()
    expect(page.locator("tbody th a")).to_have_text(["Episode 2", "Episode 1"])
    page.get_by_role("combobox", name="By").select_option("show")
    expect(page.locator("#voices .xtick")).to_have_text([FORMULA, "No show"])
    page.go_back()
    expect(page.get_by_role("combobox", name="By")).to_have_value("recording")
