"""What was read from a file, as bytes that load several times faster than the file parses."""

import json
import zlib
from dataclasses import fields
from functools import partial
from operator import attrgetter
from typing import Any

from aedweb.common.child_process import run_in_child
from aedweb.common.heavy import LARGE_BYTES
from detection.annotations import parse_annotations
from detection.annotations.rows import Annotations, Row
from detection.core.events import Span

_BESIDE_SPAN = attrgetter(*(field.name for field in fields(Row)[1:]))


def read_packed(data: bytes, unit: str, duration: float | None) -> bytes:
    """A large file is parsed in a process of its own, so that pages stay quick meanwhile."""
    work = partial(_read_packed, data, unit, duration)
    return run_in_child(work) if len(data) > LARGE_BYTES else work()


def _read_packed(data: bytes, unit: str, duration: float | None) -> bytes:
    return pack(parse_annotations(data, unit, duration=duration))


def pack(annotations: Annotations) -> bytes:
    rows = {name: _columns(getattr(annotations, name)) for name in ("rows", "unannotated")}
    return zlib.compress(json.dumps(vars(annotations) | rows).encode(), 1)


def unpack(packed: bytes) -> Annotations:
    stored = json.loads(zlib.decompress(packed))
    stored |= {name: _rows(stored[name]) for name in ("rows", "unannotated")}
    stored |= {name: tuple(stored[name]) for name in ("recordings", "warnings")}
    return Annotations(**stored)


def _columns(rows: tuple[Row, ...]) -> list[Any]:
    starts, ends = [row.span.start for row in rows], [row.span.end for row in rows]
    return [starts, ends, *zip(*map(_BESIDE_SPAN, rows), strict=True)]


def _rows(columns: list[Any]) -> tuple[Row, ...]:
    starts, ends, *others = columns
    return tuple(map(Row, map(Span, starts, ends), *others))
