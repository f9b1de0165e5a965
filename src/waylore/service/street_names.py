"""Street names as words, so that what people type finds what the map says."""

import re
import unicodedata
from typing import Literal

Match = Literal["exact", "words", "start", "similar"]
"""From the best to the worst: the whole name, whole words of it, starts of its words, or a likely typo."""

_SHORT_FORMS = {
    "n": "north", "e": "east", "s": "south sao san", "w": "west", "ne": "northeast", "nw": "northwest",
    "se": "southeast", "sw": "southwest", "st": "street saint sankt", "ave": "avenue", "rd": "road",
    "av": "avenue avenida avinguda", "avda": "avenida avinguda", "blvd": "boulevard", "bd": "boulevard",
    "dr": "drive doutor doctor doktor", "ln": "lane", "ct": "court", "pl": "place platz plaza placa",
    "sq": "square", "hwy": "highway", "pkwy": "parkway", "ter": "terrace", "cir": "circle", "mt": "mount",
    "r": "rua rue", "c": "calle carrer", "ctra": "carretera", "tv": "travessa", "pc": "praca", "lg": "largo",
    "sta": "santa", "sto": "santo", "ste": "sainte", "str": "strasse straat",
}  # fmt: skip
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_LINKING = frozenset({"de", "da", "do", "das", "dos", "du", "des", "del", "di", "la", "le", "of", "the"})
# Unicode does not split these into a letter and a mark.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "'": ""})
_WORD = re.compile(r"(\d+)(?:(?:st|nd|rd|th)\b)?|([^\W\d_]+)")
_UMLAUT = re.compile(r"(?<=[aou])e")
_JOINED_STREET = re.compile(r"(?<=\w)(?=(?:strasse|straat|str)\b)")


def words_of(text: str) -> tuple[str, ...]:
    """Without case, accents or the endings of ordinals. Müller and Mueller both become muller."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_PLAIN_LETTERS))
    plain = _UMLAUT.sub("", "".join(each for each in letters if not unicodedata.combining(each)))
    found = (number or word for number, word in _WORD.findall(_JOINED_STREET.sub(" ", plain)))
    return tuple(str(_ORDINALS.index(word) + 1) if word in _ORDINALS else word for word in found)


_LONG_FORMS = {short: frozenset(words_of(long)) for short, long in _SHORT_FORMS.items()}


def is_same_word(one: str, other: str) -> bool:
    return one == other or other in _LONG_FORMS.get(one, ()) or one in _LONG_FORMS.get(other, ())


def starts_word(typed: str, word: str) -> bool:
    """A number is only ever itself: 1 does not start 17."""
    return is_same_word(typed, word) or (word.startswith(typed) and not typed.isdigit())


def match_of(typed: tuple[str, ...], name: tuple[str, ...]) -> Match | None:
    """How well a name fits what was typed, in any order of the words."""
    if "".join(typed) == "".join(name):
        return "exact"
    others, is_whole = list(name), True
    for word in sorted(typed, key=len, reverse=True):
        same = next((each for each in others if is_same_word(word, each)), None)
        if found := same or next((each for each in others if starts_word(word, each)), None):
            others.remove(found)
            is_whole &= same is not None
        elif word not in _LINKING or word is typed[0]:
            return None
    if not is_whole:
        return "start"
    return "exact" if _LINKING.issuperset(others) else "words"
