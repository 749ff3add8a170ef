"""The forms that make a report and upload another system's output."""

from dataclasses import replace
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet

from aedweb.analyses.models import Analysis
from aedweb.common.forms import LineField, ids_in
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE
from aedweb.library.picker import RecordingsField
from aedweb.recordings.models import TITLE_LENGTH
from aedweb.reports.models import SYSTEM_NAME_LENGTH, UploadedSystem
from aedweb.reports.sources import System
from aedweb.reports.systems import meanings_of
from aedweb.truth.annotations import MAX_OFFERED_LABELS, spellings_in_use
from aedweb.truth.forms import MeaningField, shared_meanings
from detection.annotations.times import UNIT_HELP
from detection.annotations.vocabulary import Meaning
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.wording import some


class OverlapForm(forms.Form):
    overlap = forms.FloatField(
        min_value=0,
        max_value=0.99,
        initial=DEFAULT_OVERLAP,
        help_text="Intersection over union, for Petridis's protocol only.",
    )


class ReportForm(OverlapForm):
    """The page also sends each system's name, so that one deleted meanwhile can be named."""

    recording = RecordingsField("with-truth")
    detector = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    system = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    title = forms.CharField(max_length=TITLE_LENGTH, required=False)
    missing = forms.ChoiceField(
        label="Recordings for which an uploaded system has no output",
        choices={"": "Stop, and name them", "miss": "Count as missed", "skip": "Leave out"},
        required=False,
    )

    def clean(self) -> None:
        chosen, gone = {}, []
        for field, rows in _offered().items():
            known = rows.in_bulk(ids := ids_in(self.cleaned_data[field] or ()))
            chosen[field] = [known[pk] for pk in ids if pk in known]
            keys = (f"{field} {pk}" for pk in ids if pk not in known)
            gone += [self.data.get(key, key)[:TITLE_LENGTH] for key in keys]
        if gone:
            self.add_error("detector", f"Deleted meanwhile, and so unticked: {some(gone)}.")
        elif not any(chosen.values()):
            self.add_error("detector", "Choose at least one detector.")
        self.cleaned_data |= chosen

    def offers_uploads(self) -> bool:
        return _offered()["system"].exists()

    def systems(self) -> list[tuple[str, System, bool]]:
        """Each one on offer, between its field's name and whether it is ticked."""
        return [
            (field, row, row.pk in ids_in(self[field].value() or ()))
            for field, rows in _offered().items()
            for row in rows
        ]


def _offered() -> dict[str, QuerySet[Any]]:
    scorable = Analysis.objects.finished().filter(recording__ground_truth__isnull=False)
    earlier = Q(Exists(scorable.filter(detector=OuterRef("pk"))), file="")
    return {
        "detector": Detector.objects.filter(Q(retired=False) | earlier).order_by("retired", "pk"),
        "system": UploadedSystem.objects.filter(~Q(sha256="") | Q(job__state__in=ACTIVE)),
    }


class SystemLabelsForm(forms.Form):
    """A meaning for each of an uploaded system's labels, as a truth file's preview asks."""

    def __init__(self, data: Any, system: UploadedSystem) -> None:
        super().__init__(data, label_suffix="")
        meanings, spell = meanings_of(system), spellings_in_use()
        shared = shared_meanings([], spell)
        self.labels = {f"meaning_{i}": x for i, x in enumerate(system.labels[:MAX_OFFERED_LABELS])}
        for name, label in self.labels.items():
            now = replace(meanings[label], labels=tuple(spell.of_labels(meanings[label].labels)))
            self.fields[name] = MeaningField(label, now, shared, spell)

    @property
    def chosen(self) -> dict[str, Meaning]:
        return {self.labels[name]: self.cleaned_data[name] for name in self.changed_data}


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class SystemForm(forms.Form):
    name = LineField(max_length=SYSTEM_NAME_LENGTH, help_text="As reports should call it.")
    output = forms.Field(
        widget=_FilesInput,
        help_text="One file, up to 500, or a zip, in any annotation format. Each is paired with the"
        " recording of the same file name or title; a table may name them in a column.",
        error_messages={"required": "Choose the system's output."},
    )
    labels = LineField(
        label="Further labels",
        max_length=1000,
        required=False,
        help_text="Those that it knows but never detected, with commas. Others are not measured.",
    )
    unit = LineField(
        label="Unit of time",
        max_length=40,
        required=False,
        help_text=f"Only if asked for: {UNIT_HELP}.",
    )
