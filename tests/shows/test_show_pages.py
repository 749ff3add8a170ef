from io import BytesIO

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from aedweb.clips.models import ShowStyle
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import LANGUAGES
from tests.support.episodes import HOSTILE, Editor, make_conversation
from tests.support.timeline import wait_until_stopped_at
from tests.support.web import settings_of


def test_a_show_is_created_renamed_and_given_a_language_and_a_look(logged_in):
    logged_in.post(reverse("shows:list"), {"name": "Sea"})
    show = Show.objects.get()
    url = logged_in.get(f"/shows/{show.pk}/clips/").url
    chosen = {"name": "Sea stories", "language": "ja", "shape": "wide"}
    logged_in.post(url, settings_of(logged_in, show) | chosen)
    assert [*Show.objects.values_list("name", "language", "clip_style__shape").get()] == [
        *chosen.values()
    ]
    refused = logged_in.post(reverse("shows:list"), {"name": "SEA STORIES"})
    assert b"a show of that name already" in refused.content


def test_two_editors_of_a_show_keep_each_others_changes_or_hear_of_a_clash(logged_in):
    show = Show.objects.create(name="Sea")
    url, seen = reverse("shows:settings", args=[show.pk]), settings_of(logged_in, show)
    logged_in.post(url, seen | {"name": "Ocean", "top_clips": 2})
    logged_in.post(url, seen | {"language": "ja", "accent": "#ff0000"})
    refused = logged_in.post(url, seen | {"language": "de", "top_clips": 3, "names": "Zoë"})
    assert refused.status_code == 409
    assert "changed the language to “Japanese” and" in refused.text
    fields = ("name", "language", "names", "clip_style__accent", "clip_style__top_clips")
    assert Show.objects.values_list(*fields).get() == ("Ocean", "ja", "", "#ff0000", 2)


def test_the_sample_shows_a_look_that_is_tried_and_saves_nothing(logged_in):
    show = Show.objects.create(name="Sea")
    Image.new("RGB", (64, 64), "red").save(artwork := BytesIO(), "PNG")
    artwork.seek(0)
    tried = settings_of(logged_in, show) | {"shape": "square", "artwork": artwork}
    answer = logged_in.post(reverse("shows:sample", args=[show.pk]), tried)
    sample = Image.open(BytesIO(answer.content))
    assert sample.width == sample.height
    assert (np.asarray(sample) // 64 == (3, 0, 0)).all(axis=-1).mean() > 0.02
    assert not ShowStyle.objects.exists()


def test_every_offered_language_is_one_that_the_transcriber_knows():
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    assert set(_LANGUAGE_CODES) - {"yue"} == set(LANGUAGES)
    assert list(LANGUAGES.values())[:3] == ["Afrikaans", "Albanian", "Amharic"]


def test_episodes_move_between_shows_and_outlive_theirs(logged_in):
    sea, land = (Show.objects.create(name=name) for name in ["Sea", "Land"])
    recording = make_conversation(show=sea)
    move = {"recordings": [recording.pk], "target": land.pk}
    logged_in.post(reverse("shows:move", args=[sea.pk]), move)
    assert Recording.objects.get().show == land
    logged_in.post(reverse("shows:delete", args=[land.pk]))
    assert Recording.objects.get().show is None


def test_the_chart_counts_corrections(logged_in):
    show = Show.objects.create(name="Sea")
    make_conversation(show=show)
    editor = Editor(logged_in, make_conversation(show=show))
    editor.change("add-event", start=50, end=60, label="music")
    chart = logged_in.get(reverse("shows:show", args=[show.pk])).context["chart"]
    assert [episode["totals"]["music"] for episode in chart] == [8, 18]


@pytest.mark.no_worker
def test_the_chart_and_the_list_keep_hostile_text_and_the_list_plays(page, logged_in):
    show = Show.objects.create(name=HOSTILE)
    editor = Editor(logged_in, make_conversation(show=show, title="<b>%{x}</b>"))
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=19, end=20)
    editor.mark(0, title=HOSTILE)
    page.goto(reverse("shows:show", args=[show.pk]))
    expect(page.locator("#shares .xtick text")).to_have_text("<b>%{x}</b>")
    page.locator("#shares .point path").first.hover(force=True)
    expect(page.locator("#shares .hovertext")).to_contain_text("<b>%{x}</b>Speech: 39 s")

    page.locator("main").get_by_role("link", name="Hot spots").click()
    expect(page.locator(".spot-heading").first).to_have_text(HOSTILE)
    expect(page.locator("main img, main b")).to_have_count(0)
    page.get_by_role("button", name="Play").first.click()
    wait_until_stopped_at(page, 20)
