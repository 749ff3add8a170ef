"""How the default engine's time and memory follow format, length and cores. Linux only."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import running
from benchmarks.running import HOUR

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
        warm_up = running.long_file(corpus, cache, 60, ".wav")
        running.timed(running.analyze([warm_up], Path(out), "--format=json"))
        for title, seconds, suffix, cores, options in cases:
            file = running.long_file(corpus, cache, seconds, suffix)
            cost = running.timed(
                ["taskset", "-c", cores, *running.analyze([file], Path(out), *options)]
            )
            speed = seconds / cost.cpu_seconds
            rows.append([title, f"{cost.seconds:.1f}", f"{speed:.0f}", f"{cost.megabytes:.0f}"])
    running.print_table(rows)


def time_upload(file: Path) -> None:
    """On a new site that shares only the models with the user's own."""
    from django.conf import settings

    aedweb = [sys.executable, "-m", "aedweb"]
    with tempfile.TemporaryDirectory() as data:
        kept = {
            k: v
            for k, v in os.environ.items()
            if k not in ("AEDWEB_DATABASE_URL", "AEDWEB_BROKER_URL")
        }
        own = {"AEDWEB_DATA_DIR": data, "AEDWEB_MODEL_DIR": str(settings.MODEL_DIR)}
        password = os.urandom(12).hex()
        environment = kept | own | {"DJANGO_SUPERUSER_PASSWORD": password}
        account = ["createsuperuser", "--noinput", "--username=benchmark", "--email="]
        subprocess.run([*aedweb, *account], env=environment, check=True, capture_output=True)
        serve = [*aedweb, "serve", "--port", "0"]
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                line = next(line for line in server.stdout if "running at" in line)
                _watch_upload(line.partition("running at")[2].split()[0], password, file)
            finally:
                server.terminate()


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
    parser = running.parser(__doc__)
    parser.add_argument("--hours", type=int, default=10, help="of the longest file")
    options = parser.parse_args()
    time_commands(options.corpus, options.cache, options.hours)
    time_upload(running.long_file(options.corpus, options.cache, HOUR, ".mp3"))


if __name__ == "__main__":
    main()
