"""How well a voice is known again in another recording."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from benchmarks import harness
from detection.core.detector import Weights
from detection.core.events import FEMALE, MALE, SAMPLE_RATE, SPEECH, Event, Span
from detection.core.runtime import Runtime
from detection.engines import DEFAULT_ENGINE, Engine, builtin_path, load_engine
from detection.interpret.people import Matcher, matcher_for, voices_of
from detection.interpret.speakers import voice_embedding
from detection.pipeline import interpret
from recipes.files import read_audio
from recipes.mixing import effects, noises
from recipes.mixing.libraries import LIBRARY_VOICES, mix_library, read_sources
from recipes.people import ROUNDS, Heard, analyse, hear, trials

PART, SHORTEST_PART = 10 * SAMPLE_RATE, 5 * SAMPLE_RATE
CHANNELS = 4
MIXES = 4
# Less talk than this in half a broadcast may be someone who is absent from the other half.
MAIN_SPEAKER_SECONDS = 15


def speakers(corpus: Path) -> Iterator[np.ndarray]:
    """All the speech of each person who has enough."""
    files = defaultdict(list)
    for row in harness.listed(corpus, "clips"):
        if (row["split"], row["label"]) == ("dev", SPEECH) and row["detail"] in (MALE, FEMALE):
            files[row["group"]].append(corpus / row["file"])
    speech = (np.concatenate([read_audio(path) for path in paths]) for paths in files.values())
    return (samples for samples in speech if len(samples) >= 2 * SHORTEST_PART)


def through_a_channel(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    samples = effects.unit(effects.equalise(samples, effects.random_curve(rng, 2)))
    if rng.random() < 0.4:
        decay, wet = rng.uniform(0.2, 0.8), rng.uniform(-12, 3)
        samples = effects.reverberate(samples, rng, decay=decay, wet=wet)
    noise = noises.room_tone(len(samples), samples, rng) * effects.amplitude(-rng.uniform(15, 45))
    return effects.random_channel(samples + noise, rng)


def embeddings(engine: Engine, parts: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """For each part, `CHANNELS` rows."""
    rows = []
    for part in (part for part in parts for _ in range(CHANNELS)):
        (reading,) = engine.score([through_a_channel(part, rng)])
        assert reading.voices is not None
        rows.append(voice_embedding(reading.voices, [Span(0, len(part) / SAMPLE_RATE)]))
    return np.array(rows)


def equal_error(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The rate, and the cosine at which it holds."""
    person = np.arange(len(first)) // CHANNELS
    false, true, cuts = roc_curve((person[:, None] == person).ravel(), (first @ second.T).ravel())
    even = np.abs(false - (1 - true)).argmin()
    return float(false[even]), float(cuts[even])


def channels(options: Namespace) -> None:
    """The equal error rate between channels.

    Each `dev` speaker's speech is cut into two parts of up to 10 s that share no audio. Each part
    goes through its own random room, microphone, noise and codec, and is analysed alone.
    """
    engine, rng = load_engine(Weights.load(options.detector), Runtime()), np.random.default_rng(0)
    people = list(speakers(options.corpus))
    starts = [samples[: min(PART, len(samples) // 2)] for samples in people]
    ends = [samples[-min(PART, len(samples) // 2) :] for samples in people]
    whole = [samples[:PART] for samples in people]
    rows = [[f"{len(people)} speakers", "equal error rate", "at a cosine of"]]
    for title, sides in (("other words", (starts, ends)), ("the same 10 s", (whole, whole))):
        rate, cut = equal_error(*(embeddings(engine, parts, rng) for parts in sides))
        rows.append([title, f"{rate:.3f}", f"{cut:.2f}"])
    harness.print_table(rows)


def outcomes(matcher: Matcher, libraries: list[list[Heard]], rounds: int) -> Iterator[list[bool]]:
    """Whether each suggestion is right: of all, and then of the sure ones."""
    results = [result for library in libraries for result in trials(matcher, library, rounds)]
    for least in (matcher.cut_off, matcher.sure):
        yield [right for score, right in results if score >= least]


def figures(matcher: Matcher, libraries: list[list[Heard]], repeats: int) -> Iterator[str]:
    for rounds in ROUNDS:
        for right in outcomes(matcher, libraries, rounds):
            yield f"{sum(right) / max(1, len(right)):.2f} / {sum(right) / repeats:.2f}"


def mixed_rows(corpus: Path, weights: Weights, engine: Engine, matcher: Matcher) -> list[list[str]]:
    (voices, beds), rng = read_sources(corpus, "dev"), np.random.default_rng(0)
    names = sorted(voices, key=lambda name: -len(voices[name]))[:LIBRARY_VOICES]
    cast, rows = {name: voices[name] for name in names}, []
    for title, harsh in (("Studio", False), ("Any room and channel", True)):
        detected: list[list[Heard]] = [[] for _ in range(MIXES)]
        given: list[list[Heard]] = [[] for _ in range(MIXES)]
        for mix in range(MIXES):
            for number, episode in enumerate(mix_library(cast, beds, rng, harsh=harsh)):
                evidence, truth = analyse(episode.samples, engine), episode.events
                found = interpret(evidence, weights.rules).events
                detected[mix] += hear(number, evidence, found, truth)
                given[mix] += hear(number, evidence, truth, truth)
        repeats = sum(len(library) - len(cast) for library in given)
        rows.append([f"{title}, turns detected", *figures(matcher, detected, repeats)])
        rows.append([f"{title}, turns given", *figures(matcher, given, repeats)])
    seconds = np.median([heard.seconds for heard in given[0]])
    print(f"{len(cast)} voices, {repeats} repeats a row, a median of {seconds:.1f} s each")
    return rows


def real_talk(corpus: Path, weights: Weights, engine: Engine, matcher: Matcher) -> str:
    """A broadcast's main speaker is named in its first half. Its name starts with theirs."""
    files = [
        *sorted(corpus.glob("broadcasts/*.opus")),
        *sorted(corpus.glob("recordings/nasa*.opus")),
    ]
    library: list[Heard] = []
    for file in files:
        halves: list[list[Heard]] = []
        for half in np.array_split(read_audio(file), 2):
            evidence = analyse(half, engine)
            whole = [Event(Span(0, len(half) / SAMPLE_RATE), "", speaker=file.stem.split("-")[0])]
            found = interpret(evidence, weights.rules).events
            heard = hear(len(library) + len(halves), evidence, found, whole)
            halves.append(sorted(heard, key=lambda x: -x.seconds))
        if all(half and half[0].seconds >= MAIN_SPEAKER_SECONDS for half in halves):
            library += [*halves[0], *halves[1]]
    count = len({heard.voice for heard in library})
    repeats = len({heard.episode for heard in library}) - count
    every, sure = (
        f"{sum(right)} found and {len(right) - sum(right)} wrong"
        for right in outcomes(matcher, [library], count)
    )
    return f"{count} people in {repeats} other halves of broadcasts: {every}; of the sure, {sure}"


def suggestions(options: Namespace) -> None:
    """Precision and recall of suggested people, each of whom is named once.

    The 50 `dev` voices that say most are mixed into libraries of short episodes. The real
    broadcasts, each cut in two, show what happens with minutes of talk.
    """
    corpus, weights = options.corpus, Weights.load(options.detector)
    parts = corpus, weights, load_engine(weights, Runtime(threads=1))
    matcher = matcher_for(voices_of(weights))
    header = ["Precision / recall", "50 named", "Sure ones", "5 named", "Sure ones"]
    harness.print_table([header, *mixed_rows(*parts, matcher)])
    print(real_talk(*parts, matcher))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--detector", type=Path, default=builtin_path(DEFAULT_ENGINE))
    harness.run_cases(parser, {"channels": channels, "suggestions": suggestions})


if __name__ == "__main__":
    main()
