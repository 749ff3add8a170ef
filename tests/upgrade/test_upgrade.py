"""Data that aedweb 0.1 wrote opens whole. The expected values are what 0.1 said of it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from detection.core.weights import Weights

pytestmark = pytest.mark.database

ANALYSED = (1, 2, 3, 4)
# Of the three built-in detectors and the three trained ones. No later release may change them.
HASHES = "ec683af01273 b45d946b269b cd8851ffb8aa 173aeb7d520c 4075dff5f484 bf8a633d01e4"
# Killed as it records each migration, which is the last moment at which one can be.
KILLED_MIGRATION = """
import os, sys
from django.db.migrations.recorder import MigrationRecorder
from aedweb.cli import main
record, recorded = MigrationRecorder.record_applied, []
def die_at_the_second(*arguments):
    if recorded:
        os.kill(os.getpid(), 9)
    recorded.append(record(*arguments))
MigrationRecorder.record_applied = die_at_the_second
sys.argv = ["aedweb", "token", "editor", "--list"]
main()
"""
# Ends before the first later migration, and so leaves the release's own tables.
RESTORE_AS_RELEASED = """
import os, sys
from django.core.management.commands.migrate import Command
from aedweb.cli import main
Command.handle = lambda *arguments, **options: os._exit(0)
sys.argv = ["aedweb", "restore", "backup.zip"]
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
    elif place.endswith(".speaker"):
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


def edited_hot_spots(seen):
    spots = [x for x in items(seen, "recordings/1/hot-spots") if x["title"] or x["end"] == 30]
    return sorted((x["start"], x["end"], x["title"], x["starred"]) for x in spots)


def assert_work_is_kept(old, new):
    assert edited_hot_spots(new) == edited_hot_spots(old)
    assert len(edited_hot_spots(new)) == 3
    assert sum(spot["dismissed"] for spot in result(new, 1)["hotSpots"]) == 1
    assert [speaker["name"] for speaker in result(new, 1)["speakers"]] == ["Zoë", "Ben"]
    changed = {row["label"]: row["value"] for row in result(new, 1)["thresholds"]}
    assert changed["music"] == 0.3
    assert words(result(new, 1)["sentences"]) == words(result(old, 1)["sentences"])
    assert "door" in {event["label"] for event in items(new, "recordings/1/events")}


def test_every_address_answers_as_it_did(upgraded):
    old = {url: seen["status"] for url, seen in upgraded.expected.items() if url[0] == "/"}
    assert {url: upgraded.seen[url]["status"] for url in old} == old
    assert set(upgraded.seen["pages"].values()) == {200}


@pytest.mark.parametrize("part", ["events", "ground-truth", "ground-truth/events"])
def test_events_corrections_and_truth_are_the_same(upgraded, part):
    for address in (f"/api/recordings/{pk}/{part}" for pk in ANALYSED):
        assert_kept(upgraded.expected[address], upgraded.seen[address], address)


def test_recordings_are_the_same(upgraded):
    old, new = (items(seen, "recordings") for seen in (upgraded.expected, upgraded.seen))
    # A waiting analysis may already name the version that will make it.
    assert_kept([{k: v for k, v in row.items() if k != "detector"} for row in old], new)
    assert [row["detector"] for row in new if row["state"] == "done"] == [1, 1, 1]


def test_stars_titles_trims_dismissals_names_and_merges_are_kept(upgraded):
    assert_work_is_kept(upgraded.expected, upgraded.seen)


def test_speakers_counts_and_thresholds_are_the_same(upgraded):
    for pk in ANALYSED:
        old, new = result(upgraded.expected, pk), result(upgraded.seen, pk)
        speakers = [{"name": x["name"], "seconds": x["seconds"]} for x in old["speakers"]]
        kept = {key: old[key] for key in ("speakerCount", "thresholds", "corrections")}
        assert_kept(kept | {"speakers": speakers}, new, f"episode {pk}")
        assert len(new["otherResults"]) == len(old["otherResults"])


def test_words_that_only_another_detector_had_are_kept(upgraded):
    shown = words(result(upgraded.expected, 2)["sentences"])
    whole = words(upgraded.expected["under svm"]["sentences"])
    assert len(whole) > len(shown)
    assert words(result(upgraded.seen, 2)["sentences"]) == whole


def test_reports_keep_their_figures(upgraded):
    assert_kept(items(upgraded.expected, "reports"), items(upgraded.seen, "reports"))
    for address in (f"/api/reports/{pk}" for pk in range(1, 5)):
        old, new = (body(seen, address)["detectors"] for seen in (upgraded.expected, upgraded.seen))
        assert_kept([{"id": x["id"], "figures": x["figures"]} for x in old], new, address)


def test_detectors_keep_their_versions_and_shows(upgraded):
    rows = {pk: rest for pk, *rest in upgraded.seen["detectors"]}
    for pk, engine in enumerate(("bic", "svm", "neural"), start=4):
        weights = Weights.load(upgraded.folder / "detectors" / f"{engine}.npz")
        shows = ["Jingles"] if engine == "neural" else []
        assert rows[pk] == [weights.sha256, weights.rules.thresholds, shows]
    assert " ".join(rows[pk][0][:12] for pk in range(1, 7)) == HASHES
    initial = {x["label"]: x["initial"] for x in result(upgraded.expected, 1)["thresholds"]}
    assert rows[1][1] == initial


def test_tokens_are_kept(upgraded, old_site):
    query = "SELECT digest, prefix, name, 'editor' FROM api_token"
    with closing(sqlite3.connect(old_site.folder / "data" / "db.sqlite3")) as database:
        assert upgraded.seen["tokens"] == [list(database.execute(query).fetchone())]


def test_waiting_jobs_finish_and_work_goes_on(upgraded):
    later = upgraded.ask("work_on")
    assert (later["failed"], later["analysed again"]) == ([], 200)
    states = {row["title"]: row["state"] for row in items(later, "recordings")}
    assert (states["waiting"], states["cancelled"], states["new"]) == ("done", "cancelled", "done")
    assert body(later, "/api/reports/5")["state"] == "done"
    assert "Waiting" in {detector["name"] for detector in items(later, "detectors")}
    before = words(result(upgraded.expected, 4)["sentences"])
    assert len(words(result(later, 4)["sentences"])) > len(before)
    assert later["uploaded"]["detector"] == 6
    assert body(later, "/api/recordings")["items"][-1]["tags"]
    # Report 4 scored recording 7, which was deleted.
    assert later["uploaded"]["id"] == 8
    assert_work_is_kept(upgraded.expected, later)


def test_the_library_is_indexed_and_fingerprinted_in_the_background(old_site):
    found = old_site.ask("catch_up")
    assert not found["is indexing"]
    assert 1 in {hit["recording"] for hit in found["hits"]}
    assert all("trees" in hit["text"] for hit in found["hits"])
    events = items(old_site.expected, "recordings/3/events")
    jingles = [event["start"] for event in events if event["label"] == "jingle"]
    assert found["events"] == len(jingles) > 1
    assert found["searched"] == len(ANALYSED)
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
        assert [label for *_, label in found] == [event["label"] for event in old]
        assert [start for start, *_ in found] == pytest.approx([x["start"] for x in old], abs=0.2)
    assert {label for *_, label in found} >= ({"music"} if engine == "bic" else {"music", "jingle"})


def test_an_upgrade_that_is_killed_in_every_migration_still_ends_whole(old_site, database_url):
    if database_url:
        old_site.environment["AEDWEB_DATABASE_URL"] = database_url
        assert old_site.attempt("-c", RESTORE_AS_RELEASED).returncode == 0
    kills = 0
    while (ended := old_site.attempt("-c", KILLED_MIGRATION)).returncode == -9:
        kills += 1
    assert ended.returncode == 0, ended.stderr
    assert kills >= 2
    seen = old_site.ask("first_look")
    assert_work_is_kept(old_site.expected, seen)
    for address in (f"/api/recordings/{pk}/events" for pk in ANALYSED):
        assert_kept(old_site.expected[address], seen[address], address)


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


def test_the_commands_in_the_releases_docs_still_run(old_site):
    printed = "".join(old_site.run(*line.split()) for line in DOCUMENTED.strip().splitlines())
    assert "1 queued, 6 already in the library" in printed
    assert "Revoked 2" in printed
    assert {"duration", "events", "hot_spots"} <= set(
        json.loads((old_site.folder / "results/waiting.json").read_text())
    )
