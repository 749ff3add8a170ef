"""ELAN annotation documents."""

import re
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from detection.annotations.rows import Collector, Row, quoted
from detection.annotations.streaming import Tag
from detection.annotations.tiers import Tier, holds_words
from detection.annotations.vocabulary import fold, usual_meaning
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH, last_begun, merge_spans

_ANCHORS = {
    "ALIGNABLE_ANNOTATION": ("TIME_SLOT_REF1", "TIME_SLOT_REF2"),
    "REF_ANNOTATION": ("ANNOTATION_REF",),
}
_MAX_DEPTH = 20
_TRANSLATION = re.compile(r"\b(?:ft|gloss|gls|trans|tx|en|eng|english|de|es|fr|ru)\b")


class _Document:
    """`tiers` has each tier's attributes, and `texts` its annotations' texts by their ids.

    An annotation's `anchors` are its two time slots, or the one annotation that it refers to.
    """

    def __init__(self, tags: Iterator[Tag]) -> None:
        self.media: dict[str, str] = {}
        self.slots: dict[str, int] = {}
        self.tiers: dict[str, dict[str, str]] = {}
        self.texts: dict[str, dict[str, str]] = {}
        self.anchors: dict[str, tuple[str, ...]] = {}
        tier = key = ""
        for name, attributes, text in tags:
            if name == "MEDIA_DESCRIPTOR":
                self.media = self.media or attributes
            elif name == "TIME_SLOT" and "TIME_VALUE" in attributes:
                self.slots[attributes["TIME_SLOT_ID"]] = int(attributes["TIME_VALUE"])
            elif name == "TIER":
                tier = attributes["TIER_ID"]
                self.tiers[tier] = attributes
                self.texts.setdefault(tier, {})
            elif name in _ANCHORS:
                key = attributes["ANNOTATION_ID"]
                self.anchors[key] = tuple(attributes[each] for each in _ANCHORS[name])
                self.texts[tier][key] = ""
            elif name == "ANNOTATION_VALUE":
                self.texts[tier][key] = text.strip()


def read(tags: Iterator[Tag], collector: Collector) -> None:
    try:
        eaf = _Document(tags)
    except (KeyError, ValueError) as error:
        raise AnnotationError(f"This ELAN file is damaged or incomplete ({error}).") from error
    collector.format, media = "ELAN", eaf.media
    collector.recording = media.get("MEDIA_URL", "")
    # Where the annotations' zero lies in the media.
    origin = collector.time(1, "time origin", media.get("TIME_ORIGIN", 0), 0.001)
    for family in _families(eaf):
        taken: list[Row] = []
        for name in family:
            collector.place = f"Tier {quoted(name)}, annotation"
            entries, unaligned = _entries(eaf, name, origin, collector)
            own, first = (eaf.tiers[each].get("PARTICIPANT", "") for each in (name, family[0]))
            is_spoken = name == family[0] and _is_transcribed(eaf, family)
            tier = Tier(name, [entry.label for entry in entries], own or first, is_spoken=is_spoken)
            if name != family[0]:
                entries = _beyond(taken, entries, tier)
            elif len(family) > 1:
                # An empty parent only lends its times to the tiers that depend on it.
                entries = [entry for entry in entries if entry.label or tier.meaning]
            if unaligned and (name == family[0] or tier.names_sound):
                collector.warnings.append(
                    f"Annotations without times on the tier {quoted(name)}, left out: {unaligned}."
                )
            for entry in entries:
                tier.add(collector, entry)
            taken += [entry for entry in entries if entry.label or tier.meaning]


def _families(eaf: _Document) -> list[list[str]]:
    """Each independent tier, followed by those that depend on it, parents first."""
    families = defaultdict(list)
    for name in eaf.tiers:
        root, depth = name, 0
        while (parent := eaf.tiers[root].get("PARENT_REF")) in eaf.tiers and depth < _MAX_DEPTH:
            root, depth = parent, depth + 1
        families[root].append((depth, name))
    return [[name for _, name in sorted(each, key=itemgetter(0))] for each in families.values()]


def _is_transcribed(eaf: _Document, family: list[str]) -> bool:
    """However short its texts, a tier is talk if another translates it or splits it into words."""
    parent, *others = (eaf.texts[name].values() for name in family)
    unknown = [text for text in parent if text and not usual_meaning(text)]
    words = {word for text in unknown if " " in text for word in fold(text).split()}
    is_split = any(words and words <= set(map(fold, texts)) for texts in others)
    is_translated = any(holds_words(x) or _TRANSLATION.search(fold(x)) for x in family[1:])
    return is_split or (is_translated and len(unknown) * 2 > len(parent))


def _entries(
    eaf: _Document, name: str, origin: float, collector: Collector
) -> tuple[list[Row], int]:
    """A tier's annotations, and how many more it has without times."""
    texts, entries = eaf.texts[name], []
    for number, (key, text) in enumerate(texts.items(), 1):
        if times := _times(eaf, key):
            start, end = (collector.time(number, "time", each, 0.001) + origin for each in times)
            entries.append(Row(collector.between(number, start, end), text, line=number))
    return entries, len(texts) - len(entries)


def _beyond(taken: list[Row], entries: list[Row], tier: Tier) -> list[Row]:
    """What a dependent tier adds to its family: words and translations only say it again."""
    filled = [entry.label for entry in entries if entry.label]
    lists_sounds = sum(map(tier.speaks_for_itself, filled)) * 2 > len(filled)
    held = merge_spans(entry.span for entry in taken)
    said = {(entry.span, usual_meaning(entry.label)) for entry in taken}
    new = []
    for entry in entries:
        span, text, meaning = entry.span, entry.label, usual_meaning(entry.label)
        if meaning and (span, meaning) in said:
            continue
        is_sound = bool(meaning and SPEECH not in meaning.labels) and (
            lists_sounds or not text[0].isalnum()
        )
        is_inside = span.end <= last_begun(held, span.start).end
        if tier.names_sound or is_sound or (text and not is_inside):
            new.append(entry)
    # Words that subdivide an annotation without times of their own all get its span.
    return list({(x.span, "" if tier.is_transcript else x.label): x for x in new}.values())


def _times(eaf: _Document, key: str) -> tuple[int, int] | None:
    """An annotation that refers to another takes its times. References can form a loop."""
    for _ in range(_MAX_DEPTH):
        if len(anchors := eaf.anchors.get(key, ())) != 1:
            times = [eaf.slots[slot] for slot in anchors if slot in eaf.slots]
            return (times[0], times[1]) if len(times) == 2 else None
        key = anchors[0]
    return None
