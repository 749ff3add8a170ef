"""Other spellings to offer for a search that finds nothing."""

from aedweb.search.filters import Filters


def near_spellings(filters: Filters) -> list[str]:
    """Whole queries, the nearest first, each of which finds words within the same filters."""
    return []
