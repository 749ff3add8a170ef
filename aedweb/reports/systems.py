"""Another system's output: uploading it, pairing it with recordings, and what its labels mean."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from itertools import islice, pairwise
from typing import cast

from django.core.files import File
from django.db import transaction
from django.db.models import Count, QuerySet

from aedweb.common.forms import plain_text
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording, Show
from aedweb.reports.models import ReportError, SystemFile, SystemOutput, UploadedSystem
from aedweb.truth.annotations import labels_in, remembered_mapping, spellings_in_use, typed_labels
from aedweb.truth.models import GroundTruth, is_past_end
from detection.annotations import mapping
from detection.annotations.mapping import IGNORED, LabelMapping, mapping_from_json, mapping_to_json
from detection.annotations.outputs import MAX_ZIP_BYTES, unpacked_size
from detection.annotations.recordings import namesakes
from detection.annotations.rows import Packed, Row, tidy
from detection.annotations.vocabulary import Meaning, usual_meaning
from detection.core.errors import DetectionError
from detection.core.events import LABELS, Event
from detection.core.labels import in_label_order, label_key
from detection.evaluation.tracks import Track, Tracks, read_files, single
from detection.evaluation.wording import some

# Up to this size the answer comes at once; more is left to a job.
MOST_READ_AT_ONCE = 2**20
MOST_WARNINGS = 20
# A database takes several times a value's size to store it.
_PIECE = 2**20
Files = Iterable[tuple[str, bytes]]


def upload_system(
    name: str, output: Sequence[File], labels: str = "", unit: str = ""
) -> UploadedSystem:
    """`labels` adds those, between commas, that the system knows and never detected."""
    limit = f"An upload may hold {MAX_ZIP_BYTES // 2**20} MB, also when unzipped."
    if sum(file.size for file in output) > MAX_ZIP_BYTES:
        raise ReportError(limit)
    size = 0
    for named in _contents(output):
        if (size := size + unpacked_size(*named, MOST_READ_AT_ONCE - size)) > MAX_ZIP_BYTES:
            raise ReportError(limit)
    system = UploadedSystem(name=name, labels=typed_labels(labels.split(","), {}))
    if size <= MOST_READ_AT_ONCE:
        outputs = _read(system, _contents(output), unit)
        twin = UploadedSystem.objects.filter(name=name, sha256=system.sha256).first()
        return twin or _store(system, outputs)
    with transaction.atomic():
        system.save()
        for file in output:
            file.seek(0)
            # A piece without a name goes on with the file before it.
            SystemFile.objects.create(system=system, name=_name(file), content=file.read(_PIECE))
            while piece := file.read(_PIECE):
                SystemFile.objects.create(system=system, content=piece)
        title = f"Read the output of {name}"
        system.job = enqueue(
            read_system, title=title, lane=Lane.REPORT, system_id=system.pk, unit=unit
        )
        system.save()
    return system


def _contents(output: Sequence[File]) -> Files:
    """One at a time, like the files of a job, so that only the largest counts towards memory."""
    for file in output:
        file.seek(0)
        yield _name(file), file.read()


def _name(file: File) -> str:
    return plain_text(file.name or "") or "file"


def counted() -> QuerySet[UploadedSystem]:
    """Newest first, each with the number of `recordings` that it has output for."""
    systems = UploadedSystem.objects.select_related("job")
    return systems.annotate(recordings=Count("outputs")).order_by("-id")


def read_system(run: Run, system_id: int, unit: str) -> None:
    system = UploadedSystem.objects.get(pk=system_id)
    run.progress("Reading")(0)
    try:
        outputs = _read(system, _stored_contents(system), unit)
    except DetectionError:
        system.files.all().delete()
        raise
    with run.finishing():
        system.files.all().delete()
        _store(system, outputs)


def _stored_contents(system: UploadedSystem) -> Files:
    pieces = system.files.order_by("pk")
    firsts = list(pieces.exclude(name="").values_list("pk", "name"))
    for (first, name), (following, _) in pairwise([*firsts, (2**63 - 1, "")]):
        content = BytesIO()
        own = pieces.filter(pk__gte=first, pk__lt=following)
        content.writelines(own.values_list("content", flat=True).iterator(1))
        yield name, content.getvalue()


@transaction.atomic
def delete_system(system: UploadedSystem) -> None:
    """Reports keep their figures."""
    jobs = Job.objects.filter(pk=system.job_id or 0)
    list(jobs.select_for_update())
    system.delete()
    jobs.delete()


def _read(system: UploadedSystem, files: Files, unit: str) -> dict[int, list[str]]:
    """Fills in the system, and gives the rows of each recording as stored, by its id."""
    read = read_files(files, unit or None)
    if not read.tracks:
        causes = [*read.warnings[:1], *islice(read.unread.values(), 1)]
        raise ReportError(" ".join(["There is no annotation file here.", *causes]))
    paired, warnings = _pair(read)
    outputs = {pk: cast(Packed[Event], paired[pk].events) for pk in sorted(paired)}
    labels = {x.kinds.listed[number][0] for x in outputs.values() for number in set(x.numbers)}
    system.labels = in_label_order([*system.labels, *labels])
    if not system.labels:
        raise ReportError("The files hold no events.")
    # Files without scores give every event the same one.
    system.has_scores = len({f(x.scores) for x in outputs.values() if x for f in (min, max)}) > 1
    system.warnings = [plain_text(text) for text in (*warnings, *read.warnings)[:MOST_WARNINGS]]
    # That of `json.dumps([labels, [[pk, rows], ...]])`, a batch at a time.
    digest = hashlib.sha256(f"[{json.dumps(system.labels)}, [".encode())
    texts = {}
    for place, (pk, events) in enumerate(outputs.items()):
        digest.update(f"{', ' if place else ''}[{pk}, [".encode())
        parts: list[str] = []
        for rows in _batches(events):
            text = json.dumps(rows).encode()
            digest.update((b", " if parts else b"") + text[1:-1])
            parts.append(b64encode(zlib.compress(text)).decode())
        digest.update(b"]]")
        texts[pk] = parts
    digest.update(b"]]")
    system.sha256 = digest.hexdigest()
    return texts


def _batches(events: Packed[Event]) -> Iterator[list[list]]:
    """All the rows at once would take ten times the memory of their JSON."""
    rows = ([a, b, label, score, *voice] for a, b, score, (label, *voice) in events.plain())
    return iter(lambda: list(islice(rows, 2000)), [])


@transaction.atomic
def _store(system: UploadedSystem, outputs: dict[int, list[str]]) -> UploadedSystem:
    system.save()
    for pk in outputs.keys() & set(Recording.objects.values_list("pk", flat=True)):
        SystemOutput.objects.create(system=system, recording_id=pk, event_rows=outputs[pk])
    return system


def _pair(read: Tracks) -> tuple[dict[int, Track], list[str]]:
    """Of recordings that share a name, the one with ground truth is meant."""
    rows = Recording.objects.values_list("pk", "filename", "title", "duration")
    names, durations = {pk: names for pk, *names, _ in rows}, {row[0]: row[3] for row in rows}
    annotated = set(GroundTruth.objects.values_list("recording", flat=True))
    tracks, paired, ambiguous = read.tracks, {}, []
    for found, ids in namesakes({track: (track.name, track.stated) for track in tracks}, names):
        track, meant = single(found), [pk for pk in ids if pk in annotated] or ids
        if len(meant) == 1:
            paired[meant[0]] = track
        else:
            ambiguous.append(track)
    placed = {*paired.values(), *ambiguous}
    read.check_unread({pk: names[pk] for pk in names.keys() - paired.keys()})
    ends = {pk: max(cast(Packed[Event], x.events).ends, default=0) for pk, x in paired.items()}
    late = [x for pk, x in paired.items() if is_past_end(ends[pk], durations[pk])]
    problems = {
        "No recording has this file name or title": [x for x in tracks if x not in placed],
        "Several recordings have this name": ambiguous,
        "Events run past the end of the recording, where nothing is scored": late,
    }
    warnings = [f"{text}: {some(found)}." for text, found in problems.items() if found]
    if not paired:
        raise ReportError(" ".join([*warnings, "Name each file after its recording."]))
    return paired, warnings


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
    return [*(x for x in events if x.label not in other), *mapping.to_events(rows, other)]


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
