from itertools import count

from aedweb.common.text import plain_text
from aedweb.detectors.models import Detector
from aedweb.training.models import NAME_LENGTH


def unused_name(wanted: str, renamed: Detector | None = None) -> str:
    """The name, numbered if another detector has it: menus show nothing but names."""
    taken = {other.name.casefold() for other in Detector.objects.available() if other != renamed}
    name = plain_text(wanted)[:NAME_LENGTH] or "Detector"
    if name.casefold() not in taken:
        return name
    numbered = (f"{name[: NAME_LENGTH - 8]} {number}" for number in count(2))
    return next(name for name in numbered if name.casefold() not in taken)
