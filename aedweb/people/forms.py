from django import forms
from django.http import QueryDict

from aedweb.analyses.models import NAME_LENGTH, Person
from aedweb.common.forms import LineField, SharedForm


class NameForm(SharedForm):
    name = LineField(max_length=NAME_LENGTH, help_text="It changes in every programme.")
    old_name = LineField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, person: Person) -> None:
        super().__init__(data, initial={"name": person.name, "old_name": person.name})


class MergeForm(forms.Form):
    target = forms.ModelChoiceField(
        Person.objects.all(),
        error_messages={
            "required": "Choose a person.",
            "invalid_choice": "That person has just been merged or deleted.",
        },
    )
