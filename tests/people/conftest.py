import pytest

from aedweb.recordings.models import Show
from tests.support.episodes import Editor, make_conversation


@pytest.fixture
def episodes(logged_in):
    """Two of one show, with the same three voices. Ann is the first speaker of the first."""
    show = Show.objects.create(name="Tides")
    first, second = (
        Editor(logged_in, make_conversation(title=x, show=show)) for x in ("One", "Two")
    )
    first.change("name-speaker", speaker="Speaker 1", name="Ann")
    return first, second
