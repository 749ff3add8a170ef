import csv
import io
from datetime import date

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from aedweb.recordings.models import Recording, Show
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
        assert list(map(float, minutes)) == pytest.approx([int(count) * x for x in MINUTES])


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
