"""What an uploaded system's labels mean. Its stored events never change; scoring maps them."""

from collections.abc import Mapping, Sequence

from aedweb.recordings.models import Show
from aedweb.reports.models import ReportError, UploadedSystem
from aedweb.truth.annotations import labels_in, remembered_mapping
from aedweb.truth.labels import spellings_in_use
from detection.annotations.mapping import (
    IGNORED,
    LabelMapping,
    mapping_from_json,
    mapping_to_json,
    to_events,
)
from detection.annotations.rows import Row, tidy
from detection.annotations.vocabulary import Meaning, usual_meaning
from detection.core.events import LABELS, Event
from detection.core.labels import label_key
from detection.evaluation.wording import some


def meanings_of(system: UploadedSystem) -> dict[str, Meaning]:
    """Each label's: as chosen for the system, or else as its recordings' shows all remember."""
    remembered: dict[str, set[Meaning]] = {}
    shows = Show.objects.filter(
        pk__in=system.outputs.values("recording__show"), label_mapping__isnull=False
    )
    for show in shows:
        for written, meaning in remembered_mapping(show).items():
            remembered.setdefault(label_key(written), set()).add(meaning)

    def unasked(label: str) -> Meaning:
        answers = remembered.get(label_key(label), set())
        return (
            next(iter(answers)) if len(answers) == 1 and label not in LABELS else Meaning((label,))
        )

    return {label: unasked(label) for label in system.labels} | mapping_from_json(system.mapping)


def changed(meanings: LabelMapping) -> dict[str, Meaning]:
    return {label: meaning for label, meaning in meanings.items() if meaning != Meaning((label,))}


def mapped(events: Sequence[Event], meanings: LabelMapping) -> list[Event]:
    other = changed(meanings)
    rows = [
        Row(x.span, x.label, x.speaker, x.gender, score=x.score) for x in events if x.label in other
    ]
    return [*(x for x in events if x.label not in other), *to_events(rows, other)]


def set_meanings(system: UploadedSystem, chosen: LabelMapping) -> None:
    """Other labels keep theirs. Reports that are made keep their figures."""
    if unknown := [label for label in chosen if label not in system.labels]:
        raise ReportError(f"“{system}” has no label {some(unknown)}.")
    if not labels_in(meanings_of(system) | dict(chosen)):
        raise ReportError("That would leave the system without any label.")
    system.mapping |= mapping_to_json(chosen)
    system.save(update_fields=["mapping"])


def typed_meanings(typed: Mapping[str, str]) -> dict[str, Meaning]:
    """A label that the site has, a usual spelling of one, a new one, or nothing to ignore it."""
    spell = spellings_in_use()
    in_use = set(spell.labels)

    def meaning(name: str) -> Meaning:
        usual = None if spell(name) in in_use else usual_meaning(name)
        return usual or Meaning((spell(name),))

    return {label: meaning(x) if (x := tidy(name)) else IGNORED for label, name in typed.items()}
