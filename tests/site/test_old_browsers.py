"""Scripts and styles use nothing that iOS 16.0 or Firefox 115 lacks. Chromium would not tell."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOO_NEW = {
    "static/**/*.js": [
        r"\b(Map|Object)\.groupBy|Promise\.(withResolvers|try)|Array\.fromAsync|RegExp\.escape",
        r"URL\.(parse|canParse)|AbortSignal\.any|Iterator\.|Intl\.(Segmenter|DurationFormat)",
        r"\.(union|intersection|difference|symmetricDifference|isSubsetOf|isSupersetOf)\(",
        r"\.(keys|values|entries)\(\)\.(map|filter|find|some|every|forEach|reduce|toArray)\(",
        r"\.(showPopover|checkVisibility|startViewTransition|requestClose|toWellFormed)\(",
        r"\.aria[A-Z]|\.role =|\(\?<[=!]|\bstatic \{|requestIdleCallback|CSS\.highlights|:has\(",
    ],
    "static/**/*.css": [
        # Tints may go missing, but nothing may depend on :has() to be shown or hidden.
        r":has\([^{]*\{[^}]*\b(display|visibility):",
        r"[{;]\s*&|light-dark\(|@scope|@starting-style|anchor-name|\dr?lh\b",
        r"(?<!-webkit-user-select: none;) user-select",
    ],
    "templates/**/*.html": [r"\spopover(target)?[\s=>]|<search\b|\scommandfor=|type=\"importmap\""],
}


@pytest.mark.parametrize("files", TOO_NEW)
def test_nothing_is_too_new(files):
    texts = {path: path.read_text() for path in ROOT.glob(files)}
    assert texts
    pattern = re.compile("|".join(TOO_NEW[files]))
    assert not [(name, found[0]) for name, text in texts.items() if (found := pattern.search(text))]
