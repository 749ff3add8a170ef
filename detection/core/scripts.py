"""The scripts that are written without spaces, as ranges for a regular expression's class."""

# Thai and Lao, Burmese, Khmer, kana, half-width kana, and Chinese characters.
UNSPACED_LETTERS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uff66-\uff9f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
# With their punctuation and full-width signs.
UNSPACED = f"{UNSPACED_LETTERS}\u3001-\u303f\uff01-\uff65"
