"""The phrases of a talk that could stand alone, found by patterns over the classes of its words."""

import math
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from detection.speech.lexicon import word_frequencies

# word_classes.toml explains each letter. The weights of titles.py follow both orders below.
CLASSES = "abcdefghijklmnopqrstuvwxyz$,.?~"
_NOUNS, _IN, _ASKED = "[jnge]*[ng]", "[^,.?~qrz$]", r"(?=[^.?]*\?)"
_START, _END = "[,.?q][oc]*", "(?<![acdlsokt])(?=[,.?]|c[cobwhikrsx])"
_TRIMMED = r"y,?q[^.~]{1,4}(?=\.)|[adgijkmnpqy](?:[^.~]{5,44}(?=\.)|[^.~]{18,40}(?=,))"
KINDS = {
    "sentence": rf"\.[oc,]*+(?=[^.?z$]*\.)(?![^,.xvek]*,[wh])({_TRIMMED})(?<![acdlsokt,])",
    "question": f"(?:{_START}|[cxp~]){_ASKED}(p?(?:[wh][dgjlmn]*x|w[sp]){_IN}+?){_END}",
    "yes or no": f"(?:{_START}|~){_ASKED}(x[adgijkn]{_IN}+?){_END}",
    "statement": f"(?:{_START}|c(?=[ik])|xt)([adgijkmnvy]{_IN}+?[bgejmnvy]){_END}",
    "claim": f"(?:{_START}|xt?)([ad]?{_NOUNS}(?:[lp]a?{_NOUNS})?b*[xv]{_IN}*?[gjn]){_END}",
    "main clause": f"{_START}([adgijkn]{_IN}*?[xv]{_IN}*?n)(?=[ht]|s[ikr])",
    "how to": f"(?<![nm])(w(?![dgjlmn]*x|[sp]){_IN}{{2,}}?){_END}",
    "doing": f"[,.?ocplq~](g[adjnp]{_IN}*?[ng]){_END}",
    "compound": "[adplqv~,.?]([jng][jnge]*[ng])(?=[,.?~cstxwhpuvf])",
    "joined": f"[dplqv~,.?x](a?{_NOUNS}(?:[lpc][ad]?{_NOUNS}){{1,2}})(?:{_END}|(?=[~stxwhp]))",
    "last resort": "((?<=[.,?oc])[^,.?~oc][^,.?~]{0,9}(?=[,.?])|n+)",
}
SENTENCE, QUESTIONS, LAST_RESORT = 0, (1, 2), len(KINDS) - 1
_KANA = "\u3041-\u309f"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u103f\u1780-\u17d3"
_LETTER = rf"[^\W{_KANA}]++|[{_MARKS}]|\b[-'’.&/]\b|(?<=\d)[,:]\d"
_WORD = rf"[$€£]?(?:{_LETTER})+[%+#]*|[{_KANA}]+|\.+|\S|\n"
_STUTTER = re.compile(r"( [^\W\d][\w'’]*+(?: [\w'’]++){0,2})(?:,?\1\b(?!['’-]))+", re.I)
# On the Zipf scale, where "the" is 7.7, "school" 5.7 and "engineering" 4.7.
COMMON, RARE = 5.8, 4.3
STEM_LETTERS = 6


class Phrases:
    """Each runs from `firsts` to `ends` in `words`, which holds the signs and line breaks too."""

    def __init__(self, texts: tuple[str, ...], language: str) -> None:
        self.rules, word, describe = _grammar(language or "en")
        text = "\n ".join(["", *(" ".join(x.split()) for x in texts), "", ""])
        text = re.sub(self.rules["asides"], "", text, flags=re.I)
        self.words = [x[0] for x in word.finditer(_STUTTER.sub(r"\1", text))]
        letters, stems, rarities = zip(*map(describe, self.words), strict=True)
        self.letters, rarity = "".join(letters), np.array(rarities)
        self.classes = np.array(list(map(CLASSES.index, letters)))
        terms = np.unique(stems, return_inverse=True)[1]
        pairs = np.unique(terms * len(terms) + np.roll(terms, 1), return_inverse=True)[1]
        # For each word and for each pair: which it is, how rare, and how often it is said.
        rare = (terms, rarity), (pairs, np.minimum(rarity, np.roll(rarity, 1)))
        self.terms = [(x, rarity, np.bincount(x)[x]) for x, rarity in rare]
        matches = enumerate(re.finditer(x, self.letters) for x in KINDS.values())
        found = sorted((*x.span(1), kind) for kind, each in matches for x in each)
        self.firsts, self.ends, self.kinds = np.array(found, int).reshape(-1, 3).T
        self.lines = np.cumsum([x.endswith("\n") for x in self.words])[self.firsts] - 1
        latest = {"".join(self.words[first:end]).strip().lower(): first for first, end, _ in found}
        self.said_again = ~np.isin(self.firsts, list(latest.values()))
        # A Japanese sign has three bytes, and takes the room of two letters.
        reached = np.cumsum([(len(x) + len(x.encode())) // 2 for x in self.words])
        self.widths = reached[self.ends - 1] - reached[self.firsts - 1]

    def text(self, index: int) -> str:
        first, end, kind = self.firsts[index], self.ends[index], self.kinds[index]
        text = "".join(self.words[first:end]).strip() + self.rules["stop"] * int(kind == SENTENCE)
        text = text[0].upper() + text[1:] if text.split()[0].islower() else text
        asked = re.fullmatch(r"([,.o]|cw).*\?", self.letters[first - 1 : end + 1])
        return self.rules["question"].format(text) if asked or kind in QUESTIONS else text


# Most edits leave the words as they are.
phrases_of = lru_cache(maxsize=2)(Phrases)


@cache
def _grammar(language: str) -> tuple[dict[str, str], re.Pattern[str], Callable[[str], tuple]]:
    """Its rules, the pattern of a word, and what gives a word's class, stem and rarity."""
    known = tomllib.loads(Path(__file__).with_name("word_classes.toml").read_text("utf-8"))
    entries = [*known["any"].items(), *known.get(language, {}).items(), ("n", ".*")]
    classes = [(name, "|".join(x.split())) for name, x in entries if name in CLASSES]
    several = [x for name, one in entries if name in CLASSES for x in one.split() if "_" in x]
    word = rf" *(?:(?:{'|'.join(several) or '(?!)'})\b|{_WORD})".replace("_", " ")
    patterns = [(name, re.compile(x.replace("_", " "), re.I)) for name, x in classes]

    @lru_cache(maxsize=2**16)
    def describe(word: str) -> tuple[str, int, float]:
        word = word.strip(" ").replace("’", "'")
        letter = next(name for name, pattern in patterns if pattern.fullmatch(word))
        zipf = math.log10(word_frequencies(language).get(word.lower(), 1e-9)) + 9
        rarity = min(1, max(0, (COMMON - zipf) / (COMMON - RARE))) * (letter in "negv")
        return letter, hash(word.lower().removesuffix("s")[:STEM_LETTERS]), rarity

    return dict(entries), re.compile(word, re.I), describe
