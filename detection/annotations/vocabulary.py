"""What a text is: one of our labels as people spell it, a sentence, a path or data."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from detection.annotations.recordings import is_file_name
from detection.core import events
from detection.core.events import FEMALE, MALE, MUSIC, SPEECH, Event
from detection.core.transcript import UNSPACED_LETTERS


@dataclass(frozen=True)
class Meaning:
    """The events that a written label stands for; none if it is ignored.

    With `names_speaker`, the written label is the name of who speaks.
    """

    labels: tuple[str, ...] = ()
    gender: str = ""
    names_speaker: bool = False


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation, for comparing spellings."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+", plain))


def _squeeze(text: str) -> str:
    return fold(text).replace(" ", "")


_SPELLINGS = {
    Meaning((SPEECH,)): """speech voice voices talk talking speak speaking spoken dialog dialogue
        narration conversation parole voix sprache stimme habla voz fala parlato речь
        音声 発話""",
    Meaning((SPEECH,), MALE): """male man men speech_male male_speech male_voice male_speaker
        male_speech_man_speaking homme mann männlich hombre homem masculin masculino 男性""",
    Meaning((SPEECH,), FEMALE): """female woman women speech_female female_speech female_voice
        female_speaker female_speech_woman_speaking femme frau weiblich mujer mulher féminin
        femenino feminino 女性""",
    Meaning((SPEECH, MUSIC)): """mix speech_music music_speech speech_over_music speech_with_music
        speech_and_music music_under_speech""",
    Meaning((SPEECH, MUSIC), MALE): "male_mix mix_male",
    Meaning((SPEECH, MUSIC), FEMALE): "female_mix mix_female",
    Meaning((MUSIC,)): """music song singing instrumental bgm bg_music fg_music background_music
        foreground_music music_bed music_playing music_plays theme_music intro_music outro_music
        musique musik música muziek музыка 音楽""",
    Meaning((events.LAUGHTER,)): """laughter laugh laughs laughing laughters laughed chuckle
        chuckles chuckling giggle giggles giggling rire rires lachen gelächter lacht risa risas riso
        risos risada risadas risata risate gelach смех 笑 笑い 笑い声""",
    Meaning((events.APPLAUSE,)): """applause applaud applauds applauding clap claps clapping
        handclap applaudissement applaudissements applaus beifall klatschen aplauso aplausos
        applausi palmas аплодисменты 拍手""",
    Meaning((events.TOKEN,)): "reactive_token reactive_tokens reactive token あいづち 相槌",
    Meaning(("water",)): """water sound_of_water running_water rain waves river eau wasser agua
        acqua 水""",
    Meaning(("wind",)): """wind air sound_of_air wind_noise wind_blowing vent viento vento 風""",
    Meaning(("engine",)): """engine engines car_engine sound_of_engine engine_noise engine_idling
        motor moteur motore エンジン""",
    Meaning((events.SILENCE,)): """silence silent sil no_energy blank_audio pause stille silencio
        silenzio тишина 無音""",
    Meaning(): "none n/a null non_speech no_speech",
}
_MEANINGS = {
    _squeeze(spelling): meaning
    for meaning, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
}
# InaGVAD's codes. They count only in capitals: "ha" and "he" are something else.
_CODES = {
    **{
        voice + age + quality: Meaning((SPEECH,), gender)
        for voice, gender in (("H", MALE), ("F", FEMALE), ("I", ""))
        for age in "AESI"
        for quality in ("", "-", "*")
    },
    **dict.fromkeys(("MU1", "MU2"), Meaning((MUSIC,))),
    "RI": Meaning((events.LAUGHTER,)),
    "AP": Meaning((events.APPLAUSE,)),
}
_SPEAKER = re.compile(
    r"(speaker|spkr?|locuteur|sprecher|host|co ?host|guest|interviewer|interviewee|presenter"
    r"|narrator|caller)( ?\d+| ?[a-z])?|(s|sp) ?\d+"
    r"|speaker (?!noise|change|overlap)\w+"
)
# The words before such a sound only describe it: "audience laughing", "upbeat music playing".
_DESCRIBED = re.compile(
    r"(?:(?!(?:no|non|not|without|speech|voice|talk) )\w+ ){1,3}"
    r"(music|laughter|laugh|laughs|laughing|chuckles|applause|applauds|clapping)"
    r"(?: playing| plays| continues)?"
)
_GENDER_LETTERS = {"m": MALE, "h": MALE, "f": FEMALE, "w": FEMALE}
_LONGEST_SPELLING = 80
_VOICE = re.compile(r"speech(?:: (.{1,200}?))?(?: \((male|female)\))?")

# A tier with more different texts holds words.
_MOST_LABELS = 40
_SOUND = re.compile(r"\[([^\[\]]{1,80})\]|[(（]([^()（）]{1,80})[)）]|\*([^*]{1,80})\*")
_NOTES = re.compile("[♪♫]")
_ENDING = re.compile(r"[.?!…。？！][\"'”’»」)]?$")
_UNSPACED = re.compile(f"[{UNSPACED_LETTERS}]")
# AudioSet's classes, such as /m/09x0r, are no paths.
_PATH = re.compile(r"\w+://|[A-Za-z]:[\\/]|\\\\|~/|\.\.?[\\/]|/(?![mtg]/)[^/]+/")
_DATA = re.compile(r"""\{\s*["'}]|\[\s*(?:[\[{\]]|["'].*["']\s*\]$|[-\d.,\s]+\]$)""")
_VIEW = re.compile(r"(?:spectrogram|waveform)(?: \d+)?", re.IGNORECASE)
# Words that hold a sentence together, and that the name of a sound does without.
_GRAMMAR = re.compile(
    r"\b(?:i|you|we|they|he|she|it|is|are|was|am|be|this|that|the|to|my|our|what|so"
    r"|je|tu|vous|nous|est|que|ich|wir|ist|das|nicht|es|yo|está|pero|não|você|che|sono|ik|het"
    r"|я|мы|вы|ты|он|она|это|что|как|не)\b",
    re.IGNORECASE,
)
_LANGUAGE_CODES = {"am", "be", "es", "he", "is", "it", "my", "so", "to", "yo"}


def usual_meaning(label: str) -> Meaning | None:
    """`None` for a label that we do not know."""
    return _short_meaning(label) if len(label) <= _LONGEST_SPELLING else None


@lru_cache(maxsize=4096)
def _short_meaning(label: str) -> Meaning | None:
    described = _DESCRIBED.fullmatch(fold(label))
    return _look_up(label) or _look_up_parts(label) or (described and _MEANINGS[described[1]])


def _look_up(label: str) -> Meaning | None:
    folded = fold(label)
    if _SPEAKER.fullmatch(folded):
        return Meaning((SPEECH,), names_speaker=True)
    if label.strip() and not label.strip("♪♫♩♬ "):
        return Meaning((MUSIC,))
    return _CODES.get(label) or _MEANINGS.get(folded.replace(" ", ""))


def _look_up_parts(label: str) -> Meaning | None:
    """Labels such as "laughter and applause" or "HA+MU2", if each part is a sound we know."""
    parts = re.split(r"[+&,;/]| and ", label, maxsplit=8)
    known = [each for part in parts if (each := _look_up(part.strip())) and not each.names_speaker]
    if len(known) < len(parts):
        return None
    genders = {meaning.gender for meaning in known} - {""}
    labels = tuple(dict.fromkeys(label for meaning in known for label in meaning.labels))
    return Meaning(labels, genders.pop() if len(genders) == 1 else "")


def gender_of(written: str) -> str:
    """`male`, `female`, or empty for anything else."""
    if written in ("", MALE, FEMALE):
        return written
    squeezed = _squeeze(written[:_LONGEST_SPELLING]).removeprefix("adult")
    return _GENDER_LETTERS.get(squeezed) or _MEANINGS.get(squeezed, Meaning()).gender


def as_speaker(name: str) -> str:
    """The name in a speaker's place, unless it is one of our labels put there instead."""
    return "" if name.casefold() in (*events.LABELS, MALE, FEMALE) else name


def join_voice(event: Event) -> str:
    """`speech: Ana (female)`, for formats without such fields. Other labels stay plain."""
    if event.label != SPEECH:
        return event.label
    speaker = f": {event.speaker}" if event.speaker else ""
    return f"{SPEECH}{speaker} ({event.gender})" if event.gender else f"{SPEECH}{speaker}"


def split_voice(name: str) -> tuple[str, str, str]:
    """The label, speaker and gender of a name that `join_voice` may have made."""
    match = _VOICE.fullmatch(name)
    return (SPEECH, match[1] or "", match[2] or "") if match else (name, "", "")


def is_path(text: str) -> bool:
    return is_file_name(text) or bool(_PATH.match(text))


def names_sound(text: str) -> bool:
    meaning = usual_meaning(text)
    return bool(meaning and not meaning.names_speaker)


def is_data(text: str) -> bool:
    """JSON, or Python's way of writing the same."""
    return bool(_DATA.match(text))


def is_view(text: str) -> bool:
    """The panel of Raven in which a selection was drawn."""
    return bool(_VIEW.fullmatch(text))


@lru_cache(maxsize=4096)
def is_sentence(text: str) -> bool:
    """Labels can be long too: "Vehicle horn, car horn, honking", "large vehicle passing by"."""
    if usual_meaning(text) or is_path(text) or is_data(text) or _SOUND.fullmatch(text):
        return False
    words = sum(any(map(str.isalpha, word)) for word in text.split())
    signs = len(_UNSPACED.findall(text))
    if _ENDING.search(text) and (words > 2 or signs > 2 or _GRAMMAR.search(text)):
        return True
    return words > 7 or signs > 11 or (words > 3 and bool(_GRAMMAR.search(text)))


def are_sentences(texts: Sequence[str]) -> bool:
    unknown = [text for text in texts if text and not usual_meaning(text)]
    spoken = [is_sentence(text) or bool(_ENDING.search(text)) for text in unknown]
    # Beside a sentence, a phrase that starts like one is one too.
    phrases = sum(sure or is_phrase(text) for sure, text in zip(spoken, unknown, strict=True))
    return sum(spoken) * 5 >= len(unknown) and phrases * 2 > len(unknown)


def are_single_words(texts: Iterable[str]) -> bool:
    """A transcript with a row for each word shows by words that no sound is named with."""
    grammar = {text.lower() for text in texts if len(text) > 1 and _GRAMMAR.fullmatch(text)}
    return len(grammar - _LANGUAGE_CODES) > 1


def is_phrase(text: str) -> bool:
    return " " in text and text[0].isupper() and not usual_meaning(text)


def read_as_words(texts: Sequence[str]) -> bool:
    """Whether a tier, or a column that may hold either, is a transcript and not labels."""
    unknown = {text for text in set(texts) if text.strip() and not usual_meaning(text)}
    phrases = sum(len(text.split()) > 3 or bool(_ENDING.search(text)) for text in unknown)
    are_phrases = phrases > 0 and phrases * 3 >= len(unknown)
    return len(unknown) > _MOST_LABELS or are_phrases or are_single_words(unknown)


def heard_in(text: str) -> list[str]:
    """The labels of a transcript's line: speech if it has words, and each sound that it names."""
    sounds = [inner for match in _SOUND.finditer(text) if (inner := _sound(match, text))]
    if _NOTES.search(text):
        return list(dict.fromkeys(sounds)) or [MUSIC]
    return list(dict.fromkeys([SPEECH] * bool(said_in(text)) + sounds))


def said_in(text: str) -> str:
    """A transcript's line without the sounds that it names. What is sung is not said."""
    words = _SOUND.sub(lambda match: "" if _sound(match, text) else match[0], text)
    return " ".join(words.split()) if re.search(r"\w", words) and not _NOTES.search(text) else ""


def _sound(match: re.Match[str], text: str) -> str:
    """Round brackets inside a sentence can also be an aside, and square ones a footnote."""
    inner = match[match.lastindex or 0].strip()
    if is_sentence(inner) or not re.search(r"[^\W\d]", inner):
        return ""
    meaning = usual_meaning(inner)
    if meaning and meaning.names_speaker:
        return ""
    return inner if match[1] or match[0] == text or inner.isupper() or meaning else ""
