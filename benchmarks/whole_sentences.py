"""How many of the broadcasts' hot spots and passages hold whole sentences.

The judge knows only a clip's start and end. It takes the words that a larger Whisper heard
between them: the word before must end a sentence, and so must the last one.
"""

import csv
from collections import Counter
from collections.abc import Sequence

import detection
from aedweb.detectors.models import runtime
from benchmarks import running
from benchmarks.reference_words import reference_words
from detection.core.events import Word

STOPS = tuple(".?!…。？！")
QUOTES = "\"'”’»」 "


def stops(word: Word) -> bool:
    return word.text.rstrip(QUOTES).endswith(STOPS)


def moment(word: Word) -> float:
    """The reference gives a word the pause before it, so a long one is placed by its end."""
    return max(word.span.middle, word.span.end - 0.15)


def fault(start: float, end: float, words: Sequence[Word]) -> str:
    """Empty for whole sentences."""
    before = [word for word in words if moment(word) < start]
    inside = [word for word in words if start <= moment(word) < end]
    if not inside:
        return "no words"
    if before and not stops(before[-1]):
        return f"starts between “{before[-1].text.strip()}” and “{inside[0].text.strip()}”"
    return "" if stops(inside[-1]) else f"ends after “{inside[-1].text.strip()}”"


def main() -> None:
    parser = running.parser(__doc__)
    parser.add_argument("--transcript", choices=["all", "hot_spots"], default="all")
    options = parser.parse_args()
    with (options.corpus / "broadcasts.csv").open(encoding="utf-8") as file:
        languages = {options.corpus / row["file"]: row["language"] for row in csv.DictReader(file)}
    whole: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for path, language in languages.items():
        result = detection.analyze(path, transcript=options.transcript)
        for kind in ("hot_spots", "passages"):
            for clip in getattr(result, kind):
                words = reference_words(path, language, runtime())
                found[kind] += 1
                if why := fault(clip["start"], clip["end"], words):
                    print(f"{path.stem}, {kind}, {clip['start']} to {clip['end']}: {why}")
                else:
                    whole[kind] += 1
    for kind, count in found.items():
        print(f"{kind}: {whole[kind]} of {count} hold whole sentences")


if __name__ == "__main__":
    main()
