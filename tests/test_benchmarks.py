import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_site_benchmarks_run_on_a_tiny_library(tmp_path):
    cases = ["edits", "episode", "sounds", "search", "totals", "people", "progress", "annotations"]
    command = [sys.executable, "-m", "benchmarks.site", *cases, f"--cache={tmp_path}"]
    command += ["--scale=0.0001", "--repeats=1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines()]
    assert list(dict.fromkeys(row[0] for row in rows[2:] if row)) == cases
    assert "16 of 16 repeats found" in done.stdout
    # The copies have their speakers, and what the earlier cases added is gone.
    assert ["people", "People", "3", "", "20 speakers"] in rows
