"""The languages that every multilingual Whisper model transcribes, by its codes."""

from django.conf.locale import LANG_INFO

_NAMED_BY_DJANGO = """
    af ar az be bg bn br bs ca cs cy da de el en es et eu fa fi fr gl he hi hr hu hy id is
    it ja ka kk km kn ko lb lt lv mk ml mn mr ms my ne nl nn no pa pl pt ro ru sk sl sq sr
    sv sw ta te tg th tk tr tt uk ur uz vi
"""
_OTHERS = {
    "am": "Amharic",
    "as": "Assamese",
    "ba": "Bashkir",
    "bo": "Tibetan",
    "fo": "Faroese",
    "gu": "Gujarati",
    "ha": "Hausa",
    "haw": "Hawaiian",
    "ht": "Haitian Creole",
    "jw": "Javanese",
    "la": "Latin",
    "ln": "Lingala",
    "lo": "Lao",
    "mg": "Malagasy",
    "mi": "Maori",
    "mt": "Maltese",
    "oc": "Occitan",
    "ps": "Pashto",
    "sa": "Sanskrit",
    "sd": "Sindhi",
    "si": "Sinhala",
    "sn": "Shona",
    "so": "Somali",
    "su": "Sundanese",
    "tl": "Tagalog",
    "yi": "Yiddish",
    "yo": "Yoruba",
    "zh": "Chinese",
}
_NAMES = {code: LANG_INFO[code]["name"] for code in _NAMED_BY_DJANGO.split()} | _OTHERS
LANGUAGES = dict(sorted(_NAMES.items(), key=lambda language: language[1]))
