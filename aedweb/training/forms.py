from django import forms

from aedweb.detectors.models import BUILTIN_NAMES, NAME_LENGTH
from aedweb.library.picker import RecordingsField
from aedweb.recordings.models import Show
from detection.engines import DEFAULT_ENGINE


class TrainingForm(forms.Form):
    recordings = RecordingsField("with-truth")
    engine = forms.ChoiceField(choices=list(BUILTIN_NAMES.items()), initial=DEFAULT_ENGINE)
    name = forms.CharField(max_length=NAME_LENGTH, required=False)
    show = forms.ModelChoiceField(Show.objects.all(), required=False, empty_label="No show")


class RenameForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)


class DefaultsForm(forms.Form):
    shows = forms.ModelMultipleChoiceField(Show.objects.all(), required=False)
