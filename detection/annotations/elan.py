"""ELAN annotation documents, through pympi."""

import tempfile
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

from pympi import Eaf

from detection.annotations.collector import Collector, quoted
from detection.annotations.rows import Annotations
from detection.annotations.tiers import add_tier
from detection.core.errors import AnnotationError

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_MAX_TIER_DEPTH = 20


def read(root: Element) -> Annotations:
    eaf = _parse(root)
    collector = Collector("ELAN")
    media: dict[str, str] = next(iter(eaf.media_descriptors), {})
    collector.recording = media.get("MEDIA_URL", "")
    # Where the annotations' zero lies in the media.
    origin = collector.time(1, "time origin", media.get("TIME_ORIGIN", 0), 0.001) or 0.0
    for name, (aligned, referring, attributes, _) in eaf.tiers.items():
        collector.place = f"Tier {quoted(name)}, annotation"
        texts = {key: each[2] for key, each in aligned.items()}
        texts |= {key: each[1] for key, each in referring.items()}
        entries = []
        for number, (key, text) in enumerate(texts.items(), 1):
            if milliseconds := _times(eaf, key):
                start, end = (collector.time(number, "time", each, 0.001) for each in milliseconds)
                moved = (None if time is None else time + origin for time in (start, end))
                entries.append((number, collector.between(number, *moved), text))
        if unaligned := len(texts) - len(entries):
            collector.warnings.append(
                f"Annotations without times on the tier {quoted(name)}, left out: {unaligned}."
            )
        add_tier(collector, name, entries, attributes.get("PARTICIPANT", ""))
    return collector.finish()


def _parse(root: Element) -> Eaf:
    """pympi only opens paths, and would expand entities: hand it the tree that is already safe."""
    root.set(_SCHEMA, "")
    for element in list(root):
        # pympi insists on attributes of other sections that ELAN treats as optional.
        if element.tag not in ("HEADER", "TIME_ORDER", "TIER"):
            root.remove(element)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "document.eaf")
        try:
            ElementTree(root).write(path, encoding="utf-8")
            return Eaf(path, suppress_version_warning=True)
        except Exception as error:  # pympi raises the bare class.
            raise AnnotationError(f"This ELAN file is damaged or incomplete ({error}).") from error


def _times(eaf: Eaf, key: str) -> tuple[int, int] | None:
    """An annotation that refers to another takes its times. pympi's own walk hangs on a loop."""
    for _ in range(_MAX_TIER_DEPTH):
        aligned, referring, *_ = eaf.tiers.get(eaf.annotations.get(key), ({}, {}))
        if key in aligned:
            start, end = (eaf.timeslots.get(slot) for slot in aligned[key][:2])
            return None if start is None or end is None else (start, end)
        if key not in referring:
            break
        key = referring[key][0]
    return None
