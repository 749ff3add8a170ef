from django import forms

from aedweb.detectors.models import BUILTIN_NAMES
from aedweb.recordings.models import Recording, Show
from aedweb.training.models import NAME_LENGTH
from detection.engines import DEFAULT_ENGINE


class TrainingForm(forms.Form):
    recordings = forms.ModelMultipleChoiceField(
        Recording.objects.filter(ground_truth__isnull=False),
        error_messages={
            "required": "Choose at least one recording to learn from.",
            "invalid_choice": "One of these recordings no longer has ground truth.",
        },
    )
    engine = forms.ChoiceField(choices=list(BUILTIN_NAMES.items()), initial=DEFAULT_ENGINE)
    name = forms.CharField(max_length=NAME_LENGTH, required=False)
    show = forms.ModelChoiceField(Show.objects.all(), required=False, empty_label="No show")


class RenameForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)


class DefaultsForm(forms.Form):
    shows = forms.ModelMultipleChoiceField(Show.objects.all(), required=False)
