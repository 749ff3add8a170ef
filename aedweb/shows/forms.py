from django import forms

from aedweb.analyses.forms import LineField
from aedweb.recordings.models import SHOW_NAME_LENGTH, Recording, Show
from aedweb.shows.languages import LANGUAGES


class ShowForm(forms.ModelForm):
    name = LineField(max_length=SHOW_NAME_LENGTH)
    language = forms.ChoiceField(
        choices=[("", "Detect it in each episode"), *LANGUAGES.items()],
        required=False,
        help_text="For transcripts. Words already found change when an episode is re-analysed.",
    )

    class Meta:
        model = Show
        fields = ["name", "language"]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        others = Show.objects.exclude(pk=self.instance.pk).values_list("name", flat=True)
        if name.casefold() in map(str.casefold, others):
            raise forms.ValidationError("There is a show of that name already.")
        return name


class MoveForm(forms.Form):
    """Without a `target`, the episodes leave their show."""

    recordings = forms.ModelMultipleChoiceField(
        Recording.objects.all(), error_messages={"required": "Tick at least one episode."}
    )
    target = forms.ModelChoiceField(Show.objects.all(), required=False)
