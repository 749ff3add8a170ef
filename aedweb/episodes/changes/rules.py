from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode


class SetThreshold(Change):
    label = forms.CharField(strip=False)
    threshold = forms.FloatField(min_value=0.001, max_value=0.999)

    def apply(self, episode: Episode, user: User) -> None:
        analysis, label = episode.analysis, self.cleaned_data["label"]
        if label not in analysis.detector.rules.labels:
            raise ValidationError("This detector does not measure that label.")
        analysis.require_evidence()
        analysis.change_thresholds({label: self.cleaned_data["threshold"]})


class ResetThresholds(Change):
    def apply(self, episode: Episode, user: User) -> None:
        episode.analysis.require_evidence()
        episode.analysis.change_thresholds(episode.analysis.detector.rules.thresholds)
