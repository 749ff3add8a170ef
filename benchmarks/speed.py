"""How the default engine's time and memory follow format, length and cores. Linux only."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import harness
from benchmarks.harness import AEDWEB, HOUR
from detection.core.runtime import Runtime

PATIENCE_MS = 600_000


def time_commands(corpus: Path, cache: Path, longest_hours: int) -> None:
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    one_core = two_cores.split(",")[0]
    longest = f"{longest_hours} h WAV, no words"
    cases = [
        ("10 s WAV", 10, ".wav", two_cores, []),
        ("1 h WAV, no words, one core", HOUR, ".wav", one_core, ["--no-transcript"]),
        ("1 h WAV, no words", HOUR, ".wav", two_cores, ["--no-transcript"]),
        ("1 h MP3, no words", HOUR, ".mp3", two_cores, ["--no-transcript"]),
        ("1 h MP3", HOUR, ".mp3", two_cores, []),
        (
            "1 h MP3, JSON with the hot spots' words",
            HOUR,
            ".mp3",
            two_cores,
            ["--format=json", "--hot-spot-words"],
        ),
        (f"{longest}, one core", longest_hours * HOUR, ".wav", one_core, ["--no-transcript"]),
        (longest, longest_hours * HOUR, ".wav", two_cores, ["--no-transcript"]),
    ]
    rows = [["aedweb analyze", "seconds", "audio s per CPU s", "peak MB"]]
    with tempfile.TemporaryDirectory() as out:
        # Fetches the models, so that no download is timed.
        warm_up = harness.long_file(corpus, cache, 60, ".wav")
        harness.timed(harness.analyze([warm_up], Path(out), "--format=json"))
        for title, seconds, suffix, cores, options in cases:
            file = harness.long_file(corpus, cache, seconds, suffix)
            cost = harness.timed(
                ["taskset", "-c", cores, *harness.analyze([file], Path(out), *options)]
            )
            speed = seconds / cost.cpu_seconds
            rows.append([title, f"{cost.seconds:.1f}", f"{speed:.0f}", f"{cost.megabytes:.0f}"])
    harness.print_table(rows)


def time_upload(file: Path) -> None:
    """On a new site that shares only the models with the user's own."""
    with tempfile.TemporaryDirectory() as data:
        kept = {
            k: v
            for k, v in os.environ.items()
            if k not in ("AEDWEB_DATABASE_URL", "AEDWEB_BROKER_URL")
        }
        own = {"AEDWEB_DATA_DIR": data, "AEDWEB_MODEL_DIR": str(Runtime().cache)}
        password = os.urandom(12).hex()
        environment = kept | own | {"DJANGO_SUPERUSER_PASSWORD": password}
        account = ["createsuperuser", "--noinput", "--username=benchmark", "--email="]
        subprocess.run([*AEDWEB, *account], env=environment, check=True, capture_output=True)
        with harness.started("serve", "--port", "0", env=environment) as server:
            _watch_upload(harness.address_of(server), password, file)


def _watch_upload(url: str, password: str, file: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(url)
        page.fill("[name=username]", "benchmark")
        page.fill("[name=password]", password)
        page.keyboard.press("Enter")
        with page.expect_response("**/library/upload"):
            page.locator("input[type=file]").set_input_files(file)
        uploaded = time.perf_counter()
        page.get_by_role("link", name=file.stem).first.click()
        page.locator("#timeline").get_by_title("Speech", exact=True).wait_for()
        first = time.perf_counter() - uploaded
        page.locator("#episode.analysed").wait_for()
        whole = time.perf_counter() - uploaded
    print(f"1 h MP3 in the browser: first part after {first:.1f} s, all after {whole:.1f} s")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--hours", type=int, default=10, help="of the longest file")
    options = parser.parse_args()
    time_commands(options.corpus, options.cache, options.hours)
    time_upload(harness.long_file(options.corpus, options.cache, HOUR, ".mp3"))


if __name__ == "__main__":
    main()
