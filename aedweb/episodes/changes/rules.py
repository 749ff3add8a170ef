from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.actions import apply_rules
from aedweb.detectors.models import Detector
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode
from detection.core.weights import Weights

MOST_SPEAKERS = 30


class SetThreshold(Change):
    label = forms.CharField(strip=False)
    threshold = forms.FloatField(min_value=0.001, max_value=0.999)

    def apply(self, episode: Episode, user: User) -> None:
        label, rules = self.cleaned_data["label"], episode.analysis.rules
        if label not in rules.labels:
            raise ValidationError("This detector does not measure that label.")
        thresholds = {label: self.cleaned_data["threshold"]}
        apply_rules(episode.analysis, rules.with_thresholds(thresholds))


class ResetThresholds(Change):
    def apply(self, episode: Episode, user: User) -> None:
        analysis = episode.analysis
        apply_rules(analysis, analysis.rules.with_thresholds(default_thresholds(analysis.detector)))


class HintSpeakers(Change):
    count = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)

    def apply(self, episode: Episode, user: User) -> None:
        analysis = episode.analysis
        apply_rules(analysis, replace(analysis.rules, speaker_count=self.cleaned_data["count"]))


def default_thresholds(detector: Detector) -> dict[str, float]:
    return _thresholds_in(detector.path)


@lru_cache(maxsize=32)
def _thresholds_in(path: Path) -> dict[str, float]:
    """A detector's file never changes, and reading it takes longer than the rest of a page."""
    return Weights.load(path).rules.thresholds
