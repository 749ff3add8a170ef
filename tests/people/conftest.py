import pytest

from tests.support.episodes import Editor, make_conversation


@pytest.fixture
def episodes(logged_in):
    """Two with the same three voices. Ann is the first speaker of the first."""
    first, second = (Editor(logged_in, make_conversation(title=x)) for x in ("One", "Two"))
    first.change("name-speaker", speaker="Speaker 1", name="Ann")
    return first, second
