"""Times reading many events from each annotation format that aedweb can also write."""

import argparse
import csv
import io
import sys
import time

import openpyxl

from detection.annotations import parse_annotations
from detection.core.events import APPLAUSE, LAUGHTER, MUSIC, SPEECH, Event, Span
from detection.exports.catalogue import EXPORTS
from detection.exports.episode import Episode

KINDS = ((SPEECH, 0.9, "S1", "female"), (MUSIC,), (LAUGHTER,), (APPLAUSE,))


def as_workbook(table: str) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    header, *rows = csv.reader(io.StringIO(table))
    sheet.append(header)
    for start, end, *rest in rows:
        sheet.append([float(start), float(end), *rest])
    book.save(file := io.BytesIO())
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=50_000)
    count = parser.parse_args().events
    events = [Event(Span(i * 1.5, i * 1.5 + 1.25), *KINDS[i % len(KINDS)]) for i in range(count)]
    episode = Episode("benchmark", count * 1.5, events)
    keys = ("csv", "audacity", "rttm", "json", "textgrid")
    files = {key: EXPORTS[key].write(episode).encode() for key in keys}
    files["xlsx"] = as_workbook(files["csv"].decode())
    parse_annotations(b"")  # Imports the readers.
    for name, data in files.items():
        started = time.process_time()
        read = len(parse_annotations(data).rows)
        print(f"{name:10}{len(data) / 2**20:6.1f} MB{time.process_time() - started:7.2f} CPU s")
        if read != count:
            sys.exit(f"{read} of {count} events were read.")


if __name__ == "__main__":
    main()
