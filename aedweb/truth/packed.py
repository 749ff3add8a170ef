"""What was read from a file, as bytes that load several times faster than the file parses.

It imports no models, because large files are read in a process in which Django is not set up.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from detection.annotations import parse_annotations
from detection.annotations.rows import Annotations, Row
from detection.core.events import Span

_BESIDE_SPAN = attrgetter(*(field.name for field in fields(Row)[1:]))


def parse_and_pack(data: bytes, unit: str, duration: float | None) -> bytes:
    return pack(parse_annotations(data, unit, duration=duration))


def pack(annotations: Annotations) -> bytes:
    rows = {name: _columns(getattr(annotations, name)) for name in ("rows", "unannotated")}
    return zlib.compress(json.dumps(vars(annotations) | rows).encode(), 1)


def unpack(packed: bytes) -> Annotations:
    stored = json.loads(zlib.decompress(packed))
    stored |= {name: _rows(stored[name]) for name in ("rows", "unannotated")}
    stored |= {name: tuple(stored[name]) for name in ("recordings", "warnings")}
    return Annotations(**stored)


def _columns(rows: Sequence[Row]) -> list[Any]:
    starts, ends = [row.span.start for row in rows], [row.span.end for row in rows]
    return [starts, ends, *zip(*map(_BESIDE_SPAN, rows), strict=True)]


def _rows(columns: list[Any]) -> tuple[Row, ...]:
    starts, ends, *others = columns
    return tuple(map(Row, map(Span, starts, ends), *others))
