from datetime import date

import pytest
from django.test import Client
from django.urls import reverse

from aedweb.api.models import issue_token
from aedweb.recordings.models import Recording


@pytest.fixture
def recording(db):
    """With a date that an earlier release let in."""
    return Recording.objects.create(title="A", size=1, original="a.wav", aired="0024-01-18")


@pytest.fixture
def api(user):
    return Client(headers={"Authorization": f"Bearer {issue_token(user)}"})


def test_a_broadcast_date_must_be_possible(logged_in, api, recording):
    def on_page(day):
        form = {"title": "A", "old_title": "A", "old_aired": "18 Jan 24", "aired": day}
        return logged_in.post(reverse("library:rename", args=[recording.pk]), form)

    def by_api(day):
        return api.patch(f"/api/recordings/{recording.pk}", {"date": day}, "application/json")

    for day, cause in {"0025": "four digits", "1024": "No sound", "2924": "a year ahead"}.items():
        assert cause in on_page(f"{day}-01-18").text
        assert cause in by_api(f"{day}-01-18").json()["error"]
    assert api.get(f"/api/recordings/{recording.pk}").json()["date"] == "0024-01-18"
    on_page("1924-01-18")
    assert Recording.objects.get().date == date(1924, 1, 18)


def test_the_api_keeps_the_time_unless_the_day_changes(api, recording):
    def patch(**sent):
        return api.patch(f"/api/recordings/{recording.pk}", sent, "application/json").json()

    timed = "2024-03-04T13:00:07"
    assert patch(aired=timed, rights="Ours\r\nalone")["rights"] == "Ours\nalone"
    assert patch(date="2024-03-04", title="B")["aired"] == timed
    assert "disagrees" in patch(date="2024-03-05", aired="1959")["error"]
    assert patch(date="2024-03-05", aired=timed)["aired"] == "2024-03-05"
    assert patch(date="2024-03-05", aired="1959")["date"] is None
    assert patch(date=None)["aired"] == "1959"
    assert "may be 4 Mar 2024 or 3 Apr 2024" in patch(aired="4.3.2024")["error"]
    assert patch(aired=None, rights=None)["aired"] is None
    patch(aired=timed)
    assert patch(date=None)["aired"] is None


@pytest.mark.parametrize("path", ["/search", "/totals", "/api/search", "/api/totals"])
def test_a_filter_needs_the_whole_year(logged_in, path):
    query = {"q": "a"} if "search" in path else {}
    assert "four digits" in logged_in.get(path, query | {"since": "0024-01-18"}, follow=True).text
    wide = query | {"since": "1800-01-01", "until": "9999-12-31"}
    assert logged_in.get(path, wide, follow=True).status_code == 200
