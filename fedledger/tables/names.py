"""Which spellings of a column's name, a category or a class are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

MISSING = frozenset({
    "", "?", "-", "--", ".", "na", "n/a", "n.a.", "nan", "null", "<na>",
    "#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!",
})  # fmt: skip
_DASHES = dict.fromkeys(map(ord, "\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}"), "-")
_DECIMAL = re.compile(r"(-?)(\d+)(?:(?:\.|,(?!\d{3}$))(\d*?)0*)?", re.ASCII)
_LEADING_ZERO = re.compile(r"0\d+(\.\d+)?", re.ASCII)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def key(text: str) -> str:
    """What 'Male ' and 'male' have in common."""
    return tidy(unicodedata.normalize("NFKC", text)).translate(_DASHES).casefold()


def number_key(text: str) -> str:
    """The same, and also what '1.0', '01' and '1' have in common."""
    if not (parts := _DECIMAL.fullmatch(text := key(text))):
        return text
    sign, whole, fraction = parts.groups()
    return f"{sign}{whole}.{fraction}" if fraction else f"{sign}{whole.lstrip('0') or 0}"


def spell(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def has_leading_zero(text: str) -> bool:
    return bool(_LEADING_ZERO.fullmatch(text))


def are_codes(values: Iterable[str]) -> bool:
    """Whether zeros matter among these, as between the ICD codes 038.9 and 38.9, or 410.1 and 410.10."""
    spellings = set(map(key, values))
    numbers = set(map(number_key, spellings))
    has_fractions = any(_DECIMAL.fullmatch(number) and "." in number for number in numbers)
    return any(map(has_leading_zero, spellings)) or (has_fractions and len(numbers) < len(spellings))


class Vocabulary:
    """Finds a cell among a schema's values: as it is spelt there, or else loosely, if that leaves only one."""

    def __init__(self, index_of: Mapping[str, int]) -> None:
        self._exact = {tidy(value): index for value, index in index_of.items()}
        self._key = key if are_codes(index_of) else number_key
        loose = {(self._key(value), index) for value, index in index_of.items()}
        meanings = Counter(name for name, _ in loose)
        self._loose = {name: index for name, index in loose if meanings[name] == 1}

    def find(self, text: str) -> int | None:
        return self._exact.get(tidy(text), self._loose.get(self._key(text)))
