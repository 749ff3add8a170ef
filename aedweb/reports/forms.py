from collections import defaultdict
from typing import Any

from django import forms
from django.db.models import Q

from aedweb.analyses.models import Analysis
from aedweb.detectors.models import Detector
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.truth.models import GroundTruth
from detection.metrics.overlap import DEFAULT_OVERLAP


class OverlapForm(forms.Form):
    overlap = forms.FloatField(
        min_value=0,
        max_value=0.99,
        initial=DEFAULT_OVERLAP,
        help_text="Intersection over union. Lower it if the truth's edges are rough.",
    )


class ReportForm(OverlapForm):
    recording = forms.ModelMultipleChoiceField(
        Recording.objects.filter(ground_truth__isnull=False),
        error_messages={
            "required": "Choose at least one recording.",
            "invalid_choice": "A chosen recording, or its ground truth, has been deleted.",
        },
    )
    detector = forms.ModelMultipleChoiceField(
        Detector.objects.filter(Q(retired=False) | Q(analyses__is_current=True)).distinct(),
        error_messages={
            "required": "Choose at least one detector.",
            "invalid_choice": "A chosen detector has been removed.",
        },
    )
    title = forms.CharField(max_length=TITLE_LENGTH, required=False)

    def choices(self) -> dict[str, Any]:
        """Every recording and detector on offer, and which have been analysed by which."""
        analysed = defaultdict(list)
        finished = Analysis.objects.finished().filter(recording__ground_truth__isnull=False)
        for recording, detector in finished.values_list("recording", "detector"):
            analysed[recording].append(detector)
        recordings, detectors = self._ticked("recording"), self._ticked("detector")
        truths = GroundTruth.objects.select_related("recording__show").order_by("-recording")
        rows = [
            (truth, str(truth.recording_id) in recordings, analysed[truth.recording_id])
            for truth in truths
        ]
        offered = self.fields["detector"].queryset  # type: ignore[attr-defined]
        return {
            "truths": sorted(rows, key=lambda row: not row[1]),
            "detectors": [(each, str(each.pk) in detectors) for each in offered],
        }

    def _ticked(self, name: str) -> set[str]:
        return {str(value) for value in self[name].value() or ()}
