import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.common.throttle import LARGE_BYTES
from aedweb.recordings.models import Recording, Show
from aedweb.truth import store
from aedweb.truth.models import AnnotationFile
from detection.core.events import Event, Span
from tests.support.factories import make_analysis

LABELS = b"0\t5\tLaugh\n6\t9\tRE\n10\t12\t<b>ident</b>\n50\t70\tmusique\n"


@pytest.fixture
def recording(db):
    show = Show.objects.create(name="Mornings")
    return Recording.objects.create(title="a", filename="a.mp3", size=1, duration=60, show=show)


def upload(client, recording, data=LABELS):
    file = SimpleUploadedFile("labels.txt", data)
    return client.post(reverse("truth:upload", args=[recording.pk]), {"file": file}, follow=True)


def save(client, preview, **changes):
    form = preview.context["form"]
    answers = {field.name: field.value() or "" for field in form} | {"version": 0} | changes
    return client.post(preview.wsgi_request.get_full_path(), answers)


def test_the_preview_flags_late_rows_keeps_text_as_text_and_saves_nothing(logged_in, recording):
    page = upload(logged_in, recording).text
    assert "1 row runs past the end of the recording (1:00)" in page
    assert "4 rows" in page and page.count("data-meaning") == 4
    assert "&lt;b&gt;ident" in page and "<b>ident" not in page
    assert store.truth_of(recording) is None


def test_answers_are_saved_and_lead_to_a_report(logged_in, recording):
    changes = {"meaning_1": "ignore", "labels": ["laughter", "applause"], "end": "0:30"}
    response = save(logged_in, upload(logged_in, recording), **changes)
    assert response.url == f"{reverse('reports:new')}?recording={recording.pk}"
    truth = store.truth_of(recording)
    assert [event.label for event in truth.events] == ["laughter", "<b>ident</b>", "music"]
    assert (truth.labels, truth.spans) == (["laughter", "applause", "<b>ident</b>"], [Span(0, 30)])
    original = logged_in.get(reverse("truth:original", args=[recording.pk]))
    assert b"".join(original.streaming_content) == LABELS


def test_a_show_remembers_its_mapping_and_other_shows_do_not(logged_in, recording):
    save(logged_in, upload(logged_in, recording), meaning_1="speech:female")
    same, other = (
        Recording.objects.create(sha256=str(show), size=1, duration=60, show=show)
        for show in (recording.show, None)
    )
    assert upload(logged_in, same).context["form"]["meaning_1"].value() == "speech:female"
    assert store.attach_file(same, "b.txt", b"1\t2\tRE\n").events[0].gender == "female"
    assert store.attach_file(other, "b.txt", b"1\t2\tRE\n").labels == ["RE"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": "soon"}, "Write a time"),
        ({"start": "20", "end": "10"}, "must end after"),
        ({"start": "70", "end": "80"}, "over by then"),
        ({"labels": [], "meaning_1": "ignore", "meaning_2": "ignore"}, "Tick at least one"),
    ],
)
def test_bad_answers_save_nothing(logged_in, recording, changes, message):
    assert message in save(logged_in, upload(logged_in, recording), **changes).text
    assert store.truth_of(recording) is None


def test_a_preview_does_not_overwrite_what_was_saved_meanwhile(logged_in, recording):
    preview = upload(logged_in, recording)
    events = [Event(Span(1, 2), "music")]
    truth = store.save_corrections(recording, events, labels=["music"], spans=[], version=0)
    page = save(logged_in, preview).text
    assert "Someone else has changed" in page and f'value="{truth.version}"' in page
    assert store.truth_of(recording).events == events


def test_several_recordings_are_asked_about(logged_in, recording):
    question = upload(logged_in, recording, b"x.wav\t1\t2\tmusic\ny.wav\t3\t4\twind\n")
    assert "Which is this one?" in question.text and "form" not in question.context
    assert "No single one is named like" in question.text
    save(logged_in, logged_in.get(question.wsgi_request.path, {"named": "y.wav"}))
    assert store.truth_of(recording).events == [Event(Span(3, 4), "wind")]


def test_a_bad_file_is_refused_with_its_line(logged_in, recording):
    response = upload(logged_in, recording, b"1\t2\ta\n3\tlater\tb\n5\t6\tc\n")
    assert response.status_code == 400 and "Line 2: the end “later”" in response.text
    assert not AnnotationFile.objects.exists()


def test_deleting_needs_the_version_that_was_seen(logged_in, recording):
    version = store.attach_file(recording, "a.txt", LABELS).version
    url = reverse("truth:delete", args=[recording.pk])
    assert "Nothing was deleted" in logged_in.post(url, {"version": 1}, follow=True).text
    logged_in.post(url, {"version": version})
    assert store.truth_of(recording) is None and not AnnotationFile.objects.exists()


def test_the_labels_command_prints_labels_as_written(tmp_path):
    (path := tmp_path / "a.dat").write_text("file;start;end;label;sex\na.wav;0:01,5;2;Rire;F\n")
    call_command("labels", path, stdout=(output := io.StringIO()))
    assert output.getvalue().splitlines() == [
        "onset\toffset\tevent_label\tspeaker\tgender\trecording",
        "1.5\t2.0\tRire\t\tF\ta.wav",
    ]
    with pytest.raises(CommandError, match="cannot be opened"):
        call_command("labels", tmp_path / "missing.txt")


def test_mapping_a_label_in_the_browser_covers_it(page):
    recording = make_analysis().recording
    page.goto(reverse("truth:upload", args=[recording.pk]))
    page.set_input_files(
        "[type=file]", {"name": "a.txt", "mimeType": "text/plain", "buffer": LABELS}
    )
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Listen to RE").click()
    page.wait_for_function("() => document.querySelector('audio').currentTime > 6")
    page.get_by_label("RE", exact=True).select_option("applause")
    expect(page.get_by_role("checkbox", name="Applause")).to_be_checked()
    page.get_by_role("button", name="Save and make a report").click()
    page.wait_for_url("**/reports/**")
    assert "applause" in store.truth_of(recording).labels


def test_a_second_file_adds_to_the_first_unless_told_to_replace_it(logged_in, recording):
    save(logged_in, upload(logged_in, recording, b"1\t2\tmusic\n"), end="20")
    save(logged_in, upload(logged_in, recording, b"31\t32\tlaugh\n"), start="30", replace="false")
    truth = store.truth_of(recording)
    assert truth.coverage.stretches == [(Span(0, 20), ("music",)), (Span(30, 60), ("laughter",))]
    page = logged_in.get(reverse("truth:upload", args=[recording.pk])).text
    assert "0:00 to 0:20: Music" in page and "0:30 to 1:00: Laughter" in page
    third = upload(logged_in, recording, b"1\t2\twind\n")
    save(logged_in, third, replace="true", version=truth.version)
    assert (store.truth_of(recording).labels, AnnotationFile.objects.count()) == (["wind"], 1)


def test_a_label_of_one_s_own_can_be_covered_and_absent(logged_in, recording):
    preview = upload(logged_in, recording, b"1\t2\tmusic\n")
    save(logged_in, preview, own_labels="jingle, Laughs,")
    assert store.truth_of(recording).labels == ["music", "jingle", "laughter"]
    assert (
        logged_in.get(preview.wsgi_request.path).context["form"]["own_labels"].value() == "jingle"
    )


def test_a_file_is_parsed_once_on_its_way_in(logged_in, recording):
    preview = upload(logged_in, recording)
    AnnotationFile.objects.update(content=b"\x00 no longer a table")
    assert save(logged_in, preview).status_code == 302
    assert len(store.truth_of(recording).events) == 4


def test_the_labels_command_takes_a_unit(tmp_path):
    (path := tmp_path / "a.tsv").write_text("1500\t4000\tlaugh\n")
    with pytest.raises(CommandError, match="--unit"):
        call_command("labels", path)
    call_command("labels", path, unit="ms", stdout=(output := io.StringIO()))
    assert output.getvalue().splitlines()[1].startswith("1.5\t4.0\tlaugh")


def test_the_preview_asks_for_a_unit_and_tick_all_leaves_out_silence(page):
    recording = make_analysis().recording
    page.goto(reverse("truth:upload", args=[recording.pk]))
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"48000\t120000\tlaugh\n"}
    page.set_input_files("[type=file]", file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("do not look like seconds")
    page.get_by_label("Unit", exact=True).select_option("samples")
    page.get_by_label("Per second").fill("48000")
    page.get_by_role("button", name="Read it so").click()
    page.get_by_role("button", name="Tick all").click()
    page.get_by_role("button", name="Save and make a report").click()
    page.wait_for_url("**/reports/**")
    truth = store.truth_of(recording)
    assert truth.events == [Event(Span(1, 2.5), "laughter")]
    assert "wind" in truth.labels and "silence" not in truth.labels


def test_a_large_table_is_read_in_another_process_with_the_same_outcomes(logged_in, recording):
    rows = (b"0.5\t1.5\tlaughter" + b" " * 1000 + b"\n") * 1100
    assert len(rows) > LARGE_BYTES
    assert save(logged_in, upload(logged_in, recording, rows)).status_code == 302
    assert [event.label for event in store.truth_of(recording).events] == ["laughter"] * 1100
    assert "Line 1101: the end" in upload(logged_in, recording, rows + b"5\t4\tmusic").text
