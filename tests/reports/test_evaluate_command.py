import json
import zipfile

import pytest
from django.core.management import CommandError, call_command

HEADER = "filename\tonset\toffset\tevent_label\n"


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write_file


@pytest.fixture
def evaluate(capsys):
    def run(*arguments):
        call_command("evaluate", *map(str, arguments), "--json")
        return json.loads(capsys.readouterr().out)

    return run


def test_usual_spellings_meet_and_other_labels_are_compared_as_written(write, evaluate):
    truth = write("truth.txt", "0\t2\tLaugh\n4\t6\tdog\n8\t9\tcat\n")
    found = write("other.csv", "start,end,label\n0,2,laughter\n4,6,dog\n6,8,silence\n")
    result = evaluate(truth, found)
    for name in ("segment", "collar", "overlap"):
        f1 = {label: row["f1"] for label, row in result[name]["labels"].items()}
        assert f1 == {"laughter": 1, "dog": 1, "cat": 0}
        assert result[name]["overall"]["precision"] == 1
        assert result[name]["labels"]["cat"]["precision"] is None


def test_spellings_of_one_label_meet_as_the_truth_has_it(write, evaluate):
    truth = write("truth.txt", "0\t2\tStation ID\n4\t6\tstation-id\n8\t9\tC#\n")
    found = write("found.txt", "0\t2\tstation id\n4\t6\tSTATION_ID\n8\t9\tC\n")
    rows = evaluate(truth, found)["segment"]["labels"]
    assert {label: row["f1"] for label, row in rows.items()} == {"Station ID": 1, "C#": 0}
    chosen = evaluate(truth, found, "--label", "station id")
    assert list(chosen["segment"]["labels"]) == ["Station ID"]


def test_it_equals_sed_eval_on_files_of_several_recordings(shared, evaluate):
    folder = shared / "annotations" / "sed_eval"
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    cases = [case for case in cases if len(case["pairs"]) == 1 and len(case["params"]) == 1]
    assert len(cases) == 5
    for case in cases:
        result = evaluate(*(folder / name for name in case["pairs"][0]))
        ours = result["segment" if case["kind"] == "segment" else "collar"]
        expected = case["computed"]["overall"]
        assert list(ours["labels"]) == case["labels"]
        assert ours["overall"]["f1"] == pytest.approx(expected["f_measure"]["f_measure"])
        assert ours["overall"]["error_rate"] == pytest.approx(expected["error_rate"]["error_rate"])


def test_recordings_in_one_file_are_never_merged(write, evaluate):
    truth = write("truth.tsv", HEADER + "a.wav\t0\t2\tdog\nb.wav\t5\t7\tdog\n")
    found = write("found.tsv", HEADER + "b.wav\t0\t2\tdog\na.wav\t5\t7\tdog\n")
    assert evaluate(truth, found)["segment"]["overall"]["f1"] == 0


def test_a_recording_that_a_table_of_detections_lacks_is_missed(write, evaluate):
    truth = write("truth.tsv", HEADER + "a.wav\t0\t2\tdog\nb.wav\t5\t7\tdog\n")
    result = evaluate(truth, write("b.tsv", HEADER + "a.wav\t0\t2\tdog\n"))
    assert (result["segment"]["overall"]["recall"], result["without_detections"]) == (
        0.5,
        ["b.wav"],
    )


def test_one_recordings_detections_are_matched_by_name_or_asked_about(write, evaluate):
    truth = write("truth.tsv", HEADER + "audio/a.wav\t0\t2\tdog\naudio/b.wav\t5\t7\tdog\n")
    with pytest.raises(CommandError, match=r"no output for 1 of 2 recordings: “audio/a\.wav”"):
        evaluate(truth, named := write("B.tsv", "5\t7\tdog\n"))
    assert evaluate(truth, named, "--missing", "skip")["segment"]["overall"]["f1"] == 1
    nameless = write("found.tsv", "5\t7\tdog\n")
    with pytest.raises(CommandError, match="--recording"):
        evaluate(truth, nameless)
    assert evaluate(truth, nameless, "--recording", "b")["segment"]["overall"]["f1"] == 1
    with pytest.raises(CommandError, match="no recording “c”"):
        evaluate(truth, nameless, "--recording", "c")


def test_folders_pair_by_name_and_a_recording_without_output_is_named(write, evaluate, tmp_path):
    for name in ("truth/One.txt", "truth/two.txt", "found/one.tsv", "found/three.tsv"):
        write(name, "0\t2\tmusic\n")
    for name in ("truth/One.opus", "truth/.DS_Store", "truth/README.md"):
        write(name, "no annotations")
    with pytest.raises(CommandError, match=r"no output for 1 of 2 recordings: “two”.*--missing"):
        evaluate(tmp_path / "truth", tmp_path / "found")
    result = evaluate(tmp_path / "truth", tmp_path / "found", "--missing", "skip")
    overall = result["overlap"]["overall"]
    assert (overall["precision"], overall["recall"]) == (1, 1)
    missed = evaluate(tmp_path / "truth", tmp_path / "found", "--missing", "miss")
    assert missed["overlap"]["overall"]["recall"] == 0.5
    assert (result["without_detections"], result["without_truth"]) == (["two"], ["three"])
    assert "two" in " ".join(result["warnings"])


def test_one_table_scores_a_folder(write, evaluate):
    truth = write("truth.tsv", HEADER + "a.wav\t0\t2\tdog\nb.wav\t5\t7\tdog\n")
    write("found/a.tsv", "0\t2\tdog\n")
    folder = write("found/b.tsv", "5\t7\tdog\n").parent
    assert evaluate(truth, folder)["collar"]["overall"]["f1"] == 1


def test_several_systems_in_a_folder_and_a_zip_are_compared_where_both_have_output(
    write, evaluate, tmp_path, capsys
):
    rows = [f"{start}\t{start + 5}\tdog\n" for start in range(0, 200, 10)]
    with zipfile.ZipFile(archive := tmp_path / "half.zip", "w") as file:
        for name in "abc":
            write(f"truth/{name}.tsv", "".join(rows))
            write(f"whole/{name}.tsv", "".join(rows))
        for name in ("run/a.txt", "run/b.txt", "__MACOSX/run/._a.txt"):
            file.writestr(name, "".join(rows[::2]))
    paths = [str(path) for path in (tmp_path / "truth", tmp_path / "whole", archive)]
    with pytest.raises(CommandError, match=r"half\.zip: There is no output for 1 of 3"):
        evaluate(*paths)
    paths += ["--missing", "skip"]
    result = evaluate(*paths)
    assert [(x["name"], x["without_detections"]) for x in result["systems"]] == [
        ("whole", []),
        ("half.zip", ["c"]),
    ]
    assert result["systems"][1]["segment"]["overall"]["recall"] == 0.5
    assert result["comparison"]["recordings"] == 2
    row = result["comparison"]["differences"][0]
    assert 0 < row["difference_interval"][0] < row["difference"] == pytest.approx(1 / 3)
    call_command("evaluate", *paths)
    assert capsys.readouterr().out.split()[-1] == "whole"


def test_only_the_truths_labels_are_scored_unless_widened(write, evaluate):
    truth, found = write("a.txt", "0\t2\tmusic\n"), write("b.txt", "0\t2\tmusic\n3\t5\twind\n")
    result = evaluate(truth, found)
    assert result["segment"]["overall"]["precision"] == 1
    assert "wind" in result["warnings"][0]
    for wider in ("wind", "dog, wind", "all"):
        assert evaluate(truth, found, "--labels", wider)["segment"]["overall"]["precision"] == 0.5
    assert list(evaluate(truth, found, "--label", "wind")["segment"]["labels"]) == ["wind"]
    assert evaluate(truth, write("c.txt", ""))["segment"]["overall"]["f1"] == 0


def test_overlap_is_adjustable_and_printed(write, capsys):
    truth, found = write("a.txt", "0\t4\tmusic\n"), write("b.txt", "0\t2\tmusic\n")
    for overlap, f1 in (("0.5", "0.000"), ("0.4", "1.000")):
        call_command("evaluate", str(truth), str(found), "--overlap", overlap)
        text = capsys.readouterr().out
        assert f"more than {overlap}" in text
        assert [x.split()[5] for x in text.splitlines() if x.startswith("music")][1] == f1


def test_problems_name_their_cause(write, evaluate, tmp_path):
    good = write("truth/a.txt", "0\t2\tmusic\n")
    write("twice/a.tsv", "0\t2\tmusic\n")
    for arguments, cause in (
        ((good, tmp_path / "absent.tsv"), "absent.tsv"),
        ((good.parent, write("twice/a.csv", "0,2,music\n").parent), "stands for both"),
        ((good.parent, write("other/b.tsv", "0\t2\tmusic\n").parent), "same name"),
        ((good.parent, write("bad/a.tsv", "0\t2\tmusic\n9\t3\tmusic\n").parent), "(?i)line 2"),
        ((good, write("bad.zip", "PK no zip")), "bad.zip: This zip is damaged"),
        ((good, good, "--overlap", "nan"), "--overlap"),
    ):
        with pytest.raises(CommandError, match=cause):
            evaluate(*arguments)


def test_time_that_the_truth_marks_as_unannotated_is_not_scored(write, evaluate):
    turn = "SPEAKER a 1 {} 10 <NA> <NA> ann <NA> <NA>\n"
    truth = write("a.rttm", turn.format(0) + "NOSCORE a 1 10 30 <NA> <NA> <NA> <NA> <NA>\n")
    result = evaluate(truth, write("b.rttm", turn.format(0) + turn.format(20)))
    assert (result["diarization"]["error_rate"], result["segment"]["overall"]["f1"]) == (0, 1)
