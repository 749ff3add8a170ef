import re
import unicodedata

TITLE_LENGTH = 255


def plain_text(text: str) -> str:
    """One line that any database stores: no control characters or undecodable bytes."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
    return unicodedata.normalize("NFC", text).strip()[:TITLE_LENGTH]
