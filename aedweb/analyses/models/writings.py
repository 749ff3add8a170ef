"""What a language model wrote, which `rebuild` lays over the drafts."""

import numpy as np
from django.db import models

from aedweb.analyses.models.findings import Stretch
from aedweb.recordings.models import Recording, TranscriptPiece
from detection.core.events import Span


class Writing(Stretch):
    """It is deleted with the transcript's first `piece`, since new words need new titles."""

    piece = models.ForeignKey(TranscriptPiece, on_delete=models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16)
    text = models.TextField(blank=True)


class Written:
    def __init__(self, recording: Recording) -> None:
        rows = Writing.objects.filter(piece__recording=recording).order_by("pk")
        table = np.array(rows.values_list("start", "end", "kind", "text"), object).reshape(-1, 4)
        self._edges, self._kinds, self._texts = table[:, :2].astype(float), *table[:, 2:].T

    def text(self, kind: str, span: Span) -> str | None:
        """For the nearest stretch whose edges together lie within half the span's length."""
        moved = np.abs(self._edges - (span.start, span.end)).sum(axis=1)
        near = np.flatnonzero((moved <= span.duration / 2) & (self._kinds == kind))
        return self._texts[near[moved[near].argmin()]] if len(near) else None
