"""The upgrade to 0.2 made one person of each name. Each show now gets its own back.

A name that was typed or confirmed since has left an undo step, and stays joined. A merge of two
people has left only a gap in their ids, so whatever may have been one stays joined too.
"""

from collections import defaultdict
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from django.db import migrations
from django.db.migrations.recorder import MigrationRecorder

from detection.interpret.people import matcher_for


class Part(NamedTuple):
    """A person within a show. `first` is the first speaker there whom the upgrade named."""

    first: float
    person: int
    speakers: tuple[int, ...]


def separate(apps, schema_editor):
    people, speakers, undos = (
        apps.get_model("analyses", model).objects for model in ("Person", "Speaker", "SpeakerBefore")
    )
    parts = _parts(speakers, undos, schema_editor.connection)
    pooled = {pk: own for pk, own in parts.items() if len(own) > 1 and own[1].first < inf}
    merged = _perhaps_merged(people, speakers, parts) if pooled else set()
    for pk, own in pooled.items():
        person = people.get(pk=pk)
        rejections = list(person.rejections.values_list("pk", flat=True))
        apart = {own[0]: person}
        for part in own[1:]:
            if part.first < inf and part not in merged:
                apart[part] = people.create(name=person.name, key=f"{person.key}\n{part.first}")
                apart[part].rejections.add(*rejections)
        for part in own[1:]:
            owner = apart.get(part) or apart[max(apart, key=lambda x: _likeness(speakers, x, part))]
            speakers.filter(pk__in=part.speakers, person=pk).update(person=owner)
            undos.filter(speaker__in=part.speakers, person=pk).update(person=owner)


def _parts(speakers, undos, connection):
    """Each person's, with the names that an undo would bring back. The upgrade's come first."""
    applied = MigrationRecorder(connection).applied_migrations()
    upgraded_at = applied["analyses", "0007_names_become_people"].applied
    earlier = defaultdict(list)
    for speaker, person in undos.order_by("edit").values_list("speaker", "person"):
        earlier[speaker].append(person)
    found = defaultdict(dict)
    fields = "pk", "person", "recording", "recording__show", "recording__created_at"
    for pk, now, recording, show, added_at in speakers.values_list(*fields):
        names = [*earlier[pk], now]
        for person in {*names} - {None}:
            given_again = any(old != new == person for old, new in pairwise(names))
            upgraded = added_at < upgraded_at and not given_again
            found[person, show or -recording][pk] = pk if upgraded else inf
    parts = defaultdict(list)
    for (person, _), members in found.items():
        parts[person].append(Part(min(members.values()), person, tuple(members)))
    return {person: sorted(own) for person, own in parts.items()}


def _perhaps_merged(people, speakers, parts):
    """The upgrade numbered people in the order of their first speakers.

    So one who was merged away began between the first speakers of those numbered around the gap.
    Where more parts begin there than people are missing, those that sound unlike are ruled out.
    """
    probe = people.create(name="", key="")
    ids = [0, *people.order_by("pk").values_list("pk", flat=True)]
    probe.delete()
    firsts = {pk: own[0].first for pk, own in sorted(parts.items()) if own[0].first < inf}
    merged = set()
    for below, above in pairwise(ids):
        if above == below + 1:
            continue
        start = next((x for pk, x in reversed(firsts.items()) if pk <= below), 0)
        end = next((x for pk, x in firsts.items() if pk >= above and x > start), inf)
        deleted = speakers.filter(forgotten=True, merged_into=None, pk__gt=start)
        missing = above - below - 1 - sum(x < end for x in deleted.values_list("pk", flat=True))
        likeness = {
            part: max(_likeness(speakers, part, other) for other in own[:place])
            for pk, own in parts.items()
            for place, part in enumerate(own)
            # The one who was merged away may also be the earlier of the two.
            if (place and start < part.first < end)
            or (place == 1 and part.first < inf and pk >= above and start < own[0].first <= end)
        }
        least = min([0, *sorted(likeness.values(), reverse=True)[: max(missing, 0)]])
        merged |= {part for part, score in likeness.items() if score >= least}
    return merged


def _likeness(speakers, *parts):
    """Of the longest speakers of two parts: from 0 on, one would be suggested as the other."""
    with_voice = speakers.exclude(detector=None).order_by("-seconds")
    rows = [
        with_voice.filter(pk__in=x.speakers).values_list("detector__sha256", "embedding").first()
        for x in parts
    ]
    if None in rows or rows[0][0] != rows[1][0]:
        return 0
    matcher = matcher_for(rows[0][0])
    voices = matcher.project(np.array([np.frombuffer(row[1], np.float32) for row in rows]))
    return voices[0] @ voices[1] - matcher.usual_likeness(voices).mean() - matcher.cut_off


class Migration(migrations.Migration):
    dependencies = [("analyses", "0015_drop_hot_spot_edits")]

    operations = [migrations.RunPython(separate, migrations.RunPython.noop)]
