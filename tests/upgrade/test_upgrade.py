"""Data that each release wrote opens whole. The expected values are what that release said."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from detection.core.detector import Weights
from detection.core.events import LABELS

only_0_1 = pytest.mark.parametrize("version", ["0.1"])
since_0_2 = pytest.mark.parametrize("version", ["0.2"])

# Of the three built-in detectors and the three trained ones. No later release may change them.
HASHES = {
    "0.1": "ec683af01273 b45d946b269b cd8851ffb8aa 173aeb7d520c 4075dff5f484 bf8a633d01e4",
    "0.2": "8e89abdcf972 b45d946b269b cd8851ffb8aa 173aeb7d520c 4075dff5f484 889a7e4349e4",
}
# Each migration is killed once as it is recorded, which is the last moment at which it can be.
KILLED_MIGRATIONS = """
import os, pathlib, sys, django
os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
import aedweb.database
from aedweb.cli import main
executor = MigrationExecutor(connection)
print(len(executor.migration_plan(executor.loader.graph.leaf_nodes())), flush=True)
connection.close()
record = MigrationRecorder.record_applied
def die_the_first_time(recorder, app, name):
    if not (mark := pathlib.Path(f"{app}.{name}.killed")).exists():
        mark.touch()
        os.kill(os.getpid(), 9)
    record(recorder, app, name)
MigrationRecorder.record_applied = die_the_first_time
sys.argv = ["aedweb", "axes_reset"]
while child := os.fork():
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -9:
        sys.exit(status)
main()
"""


def assert_kept(old, new, place=""):
    """The new answer may have more fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key}"
            assert_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), place
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{place}[{index}]")
    elif place.endswith(".speaker") and isinstance(old, str):
        assert new in (old, re.sub(r"^S(\d+)$", r"Speaker \1", old)), place
    else:
        assert new == (pytest.approx(old, abs=1e-3) if isinstance(old, float) else old), place


def body(seen, address):
    return seen[address]["body"]


def items(seen, address):
    return body(seen, f"/api/{address}")["items"]


def result(seen, pk):
    return body(seen, f"/episodes/{pk}/state")["result"]


def words(sentences):
    return re.findall(r"\w+", " ".join(sentence[2] for sentence in sentences).lower())


def ids(seen):
    return {row["title"]: row["id"] for row in items(seen, "recordings")}


def analysed(seen):
    """Without the one whose label is still on its way, and may show sooner than it did."""
    found = [pk for title, pk in ids(seen).items() if title != "stings"]
    return [pk for pk in found if seen[f"/api/recordings/{pk}/events"]["status"] == 200]


def cards(seen, pk):
    return [*result(seen, pk)["hotSpots"], *result(seen, pk).get("passages", [])]


def decided(seen, pk):
    """The edges of the hot spots and passages that are a person's."""
    marks = ("starred", "title", "canReset", "added")
    return {(x["start"], x["end"]) for x in cards(seen, pk) if any(map(x.get, marks))}


def assert_answers_are_kept(site, *addresses):
    for address in addresses:
        assert_kept(site.expected[address], site.seen[address], address)


def assert_clips_are_kept(old, new, pk, kind):
    """Returns how many there are."""
    before, after = (items(seen, f"recordings/{pk}/{kind}") for seen in (old, new))
    clips = [spot for spot in before if (spot["start"], spot["end"]) in decided(old, pk)]
    for clip in clips:
        kept = {key: clip[key] for key in {"id", "start", "end", "title", "starred"} & set(clip)}
        assert [{key: x[key] for key in kept} for x in after].count(kept) == 1, kept
    assert sum(x["starred"] for x in after) == sum(x["starred"] for x in before)
    return len(clips)


def assert_work_is_kept(old, new, *, reanalysed=False):
    assert assert_clips_are_kept(old, new, 1, "hot-spots") == 3
    assert sum(spot["dismissed"] for spot in result(new, 1)["hotSpots"]) == 1
    assert [speaker["name"] for speaker in result(new, 1)["speakers"]] == ["Zoë", "Ben"]
    changed = {row["label"]: row["value"] for row in result(new, 1)["thresholds"]}
    assert changed["music"] == 0.3
    assert words(result(new, 1)["sentences"]) == words(result(old, 1)["sentences"])
    assert "door" in {event["label"] for event in items(new, "recordings/1/events")}
    if "interview" in ids(old):
        for pk, kind, count in ((2, "hot-spots", 1), (4, "hot-spots", 1), (4, "passages", 3)):
            assert assert_clips_are_kept(old, new, pk, kind) == count
        for address in (f"recordings/{x}" for x in ("3/events", "4/events")):
            before, after = (
                [x for x in items(seen, address) if not (reanalysed and x["label"] in LABELS)]
                for seen in (old, new)
            )
            assert_kept(before, after, address)
        # Chapters are drafted anew, but a person's starts and titles stand.
        before, after = (items(seen, "recordings/4/chapters") for seen in (old, new))
        assert_kept([x if x["titled"] else {"start": x["start"]} for x in before], after)
        assert words(result(new, 4)["sentences"]) == words(result(old, 4)["sentences"])


def test_every_address_answers_as_it_did(upgraded):
    old = {url: seen["status"] for url, seen in upgraded.expected.items() if url[0] == "/"}
    if upgraded.is_restored:
        # A backup leaves out the videos' files.
        old |= {url: 409 for url in old if url.startswith("/api/videos/")}
    assert {url: upgraded.seen[url]["status"] for url in old} == old
    assert {url for url, page in upgraded.seen["pages"].items() if page["status"] != 200} == set()


def test_events_corrections_and_truth_are_the_same(upgraded):
    for pk in analysed(upgraded.expected):
        parts = ("events", "ground-truth", "ground-truth/events")
        assert_answers_are_kept(upgraded, *(f"/api/recordings/{pk}/{part}" for part in parts))


def test_recordings_are_the_same(upgraded):
    old, new = (items(seen, "recordings") for seen in (upgraded.expected, upgraded.seen))
    # A waiting analysis may already name the version that will make it.
    assert_kept([{k: v for k, v in row.items() if k != "detector"} for row in old], new)
    done = [[x["detector"] for x in rows if x["state"] == "done"] for rows in (old, new)]
    assert done[0] == done[1]
    assert {name for row in new for name in row["words_by"]} == {"Whisper"}


def test_stars_titles_trims_dismissals_names_and_merges_are_kept(upgraded):
    assert_work_is_kept(upgraded.expected, upgraded.seen)


def test_speakers_counts_and_thresholds_are_the_same(upgraded):
    for pk in analysed(upgraded.expected):
        old, new = result(upgraded.expected, pk), result(upgraded.seen, pk)
        lasting = ("name", "seconds", *("id", "merged") * (upgraded.version != "0.1"))
        speakers = [{key: x[key] for key in lasting} for x in old["speakers"]]
        kept = {key: old[key] for key in ("speakerCount", "thresholds", "corrections")}
        assert_kept(kept | {"speakers": speakers}, new, f"episode {pk}")
        assert len(new["otherResults"]) == len(old["otherResults"])


@only_0_1
def test_words_that_only_another_detector_had_are_kept(upgraded):
    shown = words(result(upgraded.expected, 2)["sentences"])
    whole = words(upgraded.expected["under svm"]["sentences"])
    assert len(whole) > len(shown)
    assert words(result(upgraded.seen, 2)["sentences"]) == whole


def test_reports_keep_their_figures(upgraded):
    assert_kept(items(upgraded.expected, "reports"), items(upgraded.seen, "reports"))
    done = [x["id"] for x in items(upgraded.expected, "reports") if x["state"] == "done"]
    assert len(done) >= 4
    for address in (f"/api/reports/{pk}" for pk in done):
        old, new = (body(seen, address)["detectors"] for seen in (upgraded.expected, upgraded.seen))
        assert_kept([{"id": x["id"], "figures": x["figures"]} for x in old], new, address)


def test_detectors_keep_their_versions_and_shows(upgraded):
    rows = {pk: rest for pk, *rest in upgraded.seen["detectors"]}
    for pk, engine in enumerate(("bic", "svm", "neural"), start=4):
        weights = Weights.load(upgraded.folder / "detectors" / f"{engine}.npz")
        shows = ["Jingles"] if engine == "neural" else []
        assert rows[pk] == [weights.sha256, weights.rules.thresholds, shows]
    assert " ".join(rows[pk][0][:12] for pk in range(1, 7)) == HASHES[upgraded.version]
    initial = {x["label"]: x["initial"] for x in result(upgraded.expected, 1)["thresholds"]}
    assert rows[1][1] == initial


def test_tokens_are_kept(upgraded):
    assert upgraded.seen["tokens"] == upgraded.expected["tokens"] != []


def test_waiting_jobs_finish_and_work_goes_on(upgraded):
    old, later = upgraded.expected, upgraded.later
    assert (later["unfinished"], later["analysed again"]) == ([], 200)
    states = {row["title"]: row["state"] for row in items(later, "recordings")}
    assert (states["waiting"], states["cancelled"], states["new"]) == ("done", "cancelled", "done")
    assert {report["state"] for report in items(later, "reports")} == {"done"}
    assert "Waiting" in {detector["name"] for detector in items(later, "detectors")}
    before, after = (result(seen, ids(old)["words-waiting"])["sentences"] for seen in (old, later))
    assert len(words(after)) > len(words(before))
    assert later["uploaded"]["detector"] == 6
    assert body(later, "/api/recordings")["items"][-1]["tags"]
    # The newest recording was deleted, and a report remembers its id.
    assert later["uploaded"]["id"] == max(ids(old).values()) + 2
    # One of the waiting jobs analyses again whatever has an outdated detector.
    assert_work_is_kept(old, later, reanalysed=True)


@since_0_2
def test_the_jobs_that_came_with_0_2_finish(upgraded):
    later, stings = upgraded.later, ids(upgraded.expected)["stings"]
    assert {x["name"]: x["state"] for x in items(later, "systems")} == {
        "Large": "done",
        "Rival": "done",
    }
    assert [bool(x["recording"]) for x in items(later, "feeds/1/entries")] == [True, True, False]
    assert items(later, "recordings/4/videos")[0]["state"] == "done"
    assert [x["label"] for x in items(later, f"recordings/{stings}/events")].count("Sting") == 2
    assert next(x for x in items(later, "recordings") if x["id"] == stings)["detector"] == 2


@since_0_2
def test_exports_people_feeds_and_totals_are_the_same(upgraded):
    same = "csv json audacity textgrid rttm"
    for pk in analysed(upgraded.expected):
        parts = [f"exports/{key}" for key in same.split()]
        assert_answers_are_kept(upgraded, *(f"/api/recordings/{pk}/{part}" for part in parts))
        # Short cues are now joined or shown longer, and words that a detector hid are shown.
        for address in (f"/api/recordings/{pk}/exports/{key}" for key in ("srt", "vtt", "txt")):
            old, new = (
                re.findall(r"[^\W\d]+", body(seen, address).lower())
                for seen in (upgraded.expected, upgraded.seen)
            )
            rest = iter(new)
            assert all(word in rest for word in old), address
            assert len(new) <= len(old) + 3, address
    starts = tuple(f"/api/{x}" for x in ("people", "feeds", "systems", "totals", "search"))
    assert_answers_are_kept(upgraded, *(x for x in upgraded.expected if x.startswith(starts)))
    # The first was the built-in neural detector, whose new version has an id of its own.
    detectors = {x["id"]: x for x in items(upgraded.seen, "detectors")}
    for detector in items(upgraded.expected, "detectors")[1:]:
        assert_kept(detector, detectors[detector["id"]])
    assert result(upgraded.seen, 4)["passageSeconds"] == 20


@since_0_2
def test_suggestions_keep_their_ids_unless_a_clip_covers_them(upgraded):
    old, new, count = upgraded.expected, upgraded.seen, 0
    for pk in analysed(old):
        after = {x["id"]: x for x in items(new, f"recordings/{pk}/hot-spots")}
        for spot in items(old, f"recordings/{pk}/hot-spots"):
            if not any(a < spot["end"] and spot["start"] < b for a, b in decided(old, pk)):
                assert_kept(spot["reactions"], after[spot["id"]]["reactions"], f"episode {pk}")
                count += 1
    assert count >= 2
    assert [x["title"] for x in items(old, "recordings/2/hot-spots")].count("") == 1
    assert [x["title"] for x in items(new, "recordings/2/hot-spots")] == ["Around it"]


@since_0_2
def test_what_was_dismissed_stays_away_and_can_come_back(upgraded):
    for pk, kind in ((1, "hot-spots"), (4, "passages")):
        before, after = (
            [(x["key"], x["start"], x["end"]) for x in cards(seen, pk) if x["dismissed"]]
            for seen in (upgraded.expected, upgraded.seen)
        )
        assert after == before
        ((_, start, end),) = before
        listed = items(upgraded.seen, f"recordings/{pk}/{kind}")
        assert not [x for x in listed if x["start"] < (start + end) / 2 < x["end"]]


@since_0_2
def test_markers_name_the_same_starred_clips(upgraded):
    address = "/api/recordings/1/exports/reaper?starred=true"
    assert "The rabbits" in body(upgraded.expected, address)
    assert_answers_are_kept(upgraded, address)


@since_0_2
def test_videos_keep_their_clips_and_files(upgraded):
    for pk in (1, 4):
        old = items(upgraded.expected, f"recordings/{pk}/videos")
        done = [video for video in old if video["state"] == "done"]
        assert len(done) == 1
        # An untitled one that has yet to be rendered takes its card's draft.
        kept = [] if upgraded.is_restored else done
        drafted = [x for x in old if " at " in x["title"] and x not in kept]
        old = [{k: v for k, v in x.items() if k != "title" or x not in drafted} for x in old]
        if upgraded.is_restored:
            shown = ("id", "hot_spot", "start", "end", "title", "shape", "crop")
            old = [{key: video[key] for key in shown if key in video} for video in old]
        else:
            assert_answers_are_kept(upgraded, f"/api/videos/{done[0]['id']}/file")
        assert_kept(old, items(upgraded.seen, f"recordings/{pk}/videos"))


@since_0_2
def test_each_edit_can_still_be_undone(upgraded):
    assert len(upgraded.expected["undone"]) == 10
    assert upgraded.seen["undone"] == upgraded.expected["undone"]


@since_0_2
def test_pages_show_the_look_the_settings_and_the_judged_repeats(upgraded):
    pages = {url: page["body"] for url, page in upgraded.seen["pages"].items()}
    for text in ('value="#102030"', 'value="#ffcc00"', '"square" selected', '"1" selected'):
        assert text in pages["/shows/1/settings/"]
    assert "Remove the artwork" in pages["/shows/1/settings/"]
    assert "Zoë, Ben" in pages["/shows/1/settings/"]
    assert '"hot_spots" selected' in pages["/shows/1/settings/"]
    assert 'value="Station ID"' in pages["/sounds/1/"]
    assert "Another sound" in pages["/sounds/1/"]


@since_0_2
def test_a_new_label_keeps_a_deleted_repeat_away_and_a_trimmed_one_short(upgraded):
    old = [x for x in items(upgraded.expected, "recordings/3/events") if x["label"] == "Station ID"]
    renamed, removed = upgraded.later["relabelled"]
    assert renamed == [[x["start"], x["end"], "Ident"] for x in old]
    assert removed == []


@since_0_2
def test_thresholds_are_still_known_as_tuned_and_can_be_put_back(upgraded):
    assert any("were tuned on" in text for text in upgraded.later["warnings"])
    put_back, before = upgraded.later["put back"], upgraded.expected["before searches"][::-1]
    # What nobody had set follows the new detector's default.
    assert put_back == [before[0], before[1] | {"music": 0.5}]


@only_0_1
def test_each_show_keeps_its_own_person_of_a_name(old_site):
    with closing(sqlite3.connect(old_site.folder / "data/db.sqlite3")) as database, database:
        database.executemany(
            "INSERT INTO episodes_speakername (recording_id, name, turns) VALUES (?, ?, ?)",
            [(2, "Zoë", "[[0, 9]]"), (3, "ZOË", "[[0, 9]]")],
        )
    code = (
        "from aedweb.analyses.models import Person;"
        "print(sorted(Person.objects.called('Zoë').values_list('name', 'speakers__recording')))"
    )
    assert old_site.run("shell", "-v0", "-c", code) == "[('ZOË', 3), ('Zoë', 1), ('Zoë', 2)]\n"


@only_0_1
def test_the_library_is_indexed_and_fingerprinted_in_the_background(old_site):
    found = old_site.ask("catch_up")
    assert not found["is indexing"]
    assert 1 in {hit["recording"] for hit in found["hits"]}
    assert all("trees" in hit["text"] for hit in found["hits"])
    events = items(old_site.expected, "recordings/3/events")
    jingles = [event["start"] for event in events if event["label"] == "jingle"]
    assert found["events"] == len(jingles) > 1
    assert "in 1 of 4 recordings searched" in found["page"]
    # The jingle warbles five times a second, so it also fits itself a little later.
    assert found["repeats"] == [[3, pytest.approx(start, abs=0.5)] for start in jingles]


@pytest.mark.parametrize("engine", ["neural", "svm", "bic"])
def test_detector_files_find_what_they_found(old_site, engine):
    file = f"detectors/{engine}.npz"
    options = ["--detector", file, "--no-transcript", "--out", "out"]
    old_site.run("analyze", "audio/jingles.opus", *options)
    rows = [x.split("\t") for x in (old_site.folder / "out/jingles.tsv").read_text().splitlines()]
    found = [[float(start), float(end), label] for start, end, label, *_ in rows[1:]]
    if engine == "neural":
        old = items(old_site.expected, "recordings/3/events")
        old = [event for event in old if event["label"] != "Station ID"]
        assert [label for *_, label in found] == [event["label"] for event in old]
        assert [start for start, *_ in found] == pytest.approx([x["start"] for x in old], abs=0.2)
    assert {label for *_, label in found} >= ({"music"} if engine == "bic" else {"music", "jingle"})


def test_an_upgrade_that_is_killed_in_every_migration_still_ends_whole(old_site, database_url):
    if database_url:
        old_site.move_to(database_url)
    ended = old_site.attempt("-c", KILLED_MIGRATIONS)
    assert ended.returncode == 0, ended.stderr
    assert len(list(old_site.folder.glob("*.killed"))) == int(ended.stdout.split()[0]) > 0
    old_site.seen = old_site.ask("first_look")
    assert_work_is_kept(old_site.expected, old_site.seen)
    for pk in analysed(old_site.expected):
        assert_answers_are_kept(old_site, f"/api/recordings/{pk}/events")


def test_an_old_backup_goes_into_a_site_that_was_started_once(old_site, database_url):
    old_site.environment["AEDWEB_DATA_DIR"] = str(old_site.folder / "started")
    old_site.environment["AEDWEB_DATABASE_URL"] = database_url
    old_site.run("axes_reset")
    old_site.run("restore", "backup.zip")
    assert_work_is_kept(old_site.expected, old_site.ask("first_look"))


DOCUMENTED = """
labels audio/edited.txt
analyze audio/edited.opus --out results --no-transcript
analyze audio/waiting.opus audio/deleted.opus --engine bic --penalty 1.5 --out results --format json
evaluate audio/edited.txt results/edited.tsv --json
import audio --show Morning
token editor --name Nightly
token editor --list
token editor --revoke
train 3 jingles --engine bic --name Morning
train --show Jingles --default --engine bic
train audio/jingles.opus --truth audio/jingles.txt --engine bic --out detectors/bic.npz
backup backup.zip
axes_reset
"""


@only_0_1
def test_the_commands_in_the_releases_docs_still_run(old_site):
    printed = "".join(old_site.run(*line.split()) for line in DOCUMENTED.strip().splitlines())
    assert "1 queued, 6 already in the library" in printed
    assert "Revoked 2" in printed
    assert {"duration", "events", "hot_spots"} <= set(
        json.loads((old_site.folder / "results/waiting.json").read_text())
    )
