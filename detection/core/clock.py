"""Positions in a recording, as people read them."""


def clock(seconds: float, decimals: int = 0) -> str:
    """1:05, 1:02:05 or, with up to three decimals, 1:05.3.

    The time is taken to the nearest millisecond and then cut, as a player cuts it, so that
    whoever goes to the position misses nothing.
    """
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{milliseconds:03}"[: len(text) + 1 + decimals] if decimals else text
