"""The sound classes that have a Gaussian mixture, and what each means in labels."""

from dataclasses import dataclass

from detection.core.events import FEMALE, LAUGHTER, MALE, MUSIC, SILENCE, SPEECH, TOKEN


@dataclass(frozen=True)
class SoundClass:
    name: str
    labels: tuple[str, ...]
    gender: str = ""


# They choose the penalty weight.
COARSE = (
    SoundClass("speech", (SPEECH,)),
    SoundClass("music", (MUSIC,)),
    SoundClass("mix", (SPEECH, MUSIC)),
)
# Each segment is one of these. Without the last two, rain and applause would be music or laughs.
FINE = (
    SoundClass("male_speech", (SPEECH,), MALE),
    SoundClass("female_speech", (SPEECH,), FEMALE),
    SoundClass("male_mix", (SPEECH, MUSIC), MALE),
    SoundClass("female_mix", (SPEECH, MUSIC), FEMALE),
    SoundClass("music_alone", (MUSIC,)),
    SoundClass("laughter", (LAUGHTER,)),
    SoundClass("silence", (SILENCE,)),
    SoundClass("noise", ()),
    SoundClass("crowd", ()),
)
TOKEN_CLASS = SoundClass("reactive_token", (TOKEN,))
CLASSES = (*COARSE, *FINE, TOKEN_CLASS)

# Where each set lies along an axis of `CLASSES`.
COARSE_COLUMNS = slice(0, len(COARSE))
FINE_COLUMNS = slice(len(COARSE), len(COARSE) + len(FINE))
TOKEN_COLUMN = CLASSES.index(TOKEN_CLASS)

SCORED_LABELS = (SPEECH, MUSIC, LAUGHTER, TOKEN)
