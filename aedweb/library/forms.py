from django import forms

from aedweb.common.forms import LineField, SharedForm
from aedweb.detectors.models import Detector
from aedweb.recordings.models import SHOW_NAME_LENGTH, TITLE_LENGTH


class DetectorForm(forms.Form):
    """Without a detector, the show's default is used."""

    detector = forms.ModelChoiceField(
        Detector.objects.available(),
        required=False,
        error_messages={"invalid_choice": "This detector no longer exists. Reload the page."},
    )


class UploadForm(DetectorForm):
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)


class SelectionForm(UploadForm):
    """`all` is how many recordings the `filters` matched when the user selected them all."""

    all = forms.IntegerField(required=False)
    filters = forms.CharField(required=False)


class DetailsForm(SharedForm):
    title = LineField(max_length=TITLE_LENGTH, error_messages={"required": "Give it a title."})
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    old_title = LineField(required=False)
    old_show = LineField(required=False)
    date = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    old_date = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
