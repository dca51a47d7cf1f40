"""What a cell's text means: missing, a number, a date or a name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fedledger.protocol.decision import Floats

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "-", ".", "\N{EN DASH}", "\N{EM DASH}"})

_GROUPING = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
# Not NFKC, which would read 10² as 102.
_PLAIN_DIGITS = {ord("\N{MINUS SIGN}"): "-", **{ord(char) + 0xFEE0: char for char in "0123456789+-.,"}}
_DATE_FORMATS = (
    "ISO8601", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%Y %H:%M",
    "%m/%d/%Y %H:%M", "%d.%m.%Y %H:%M", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
    "%d.%m.%y", "%d/%m/%y", "%m/%d/%y",
)  # fmt: skip


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+"
    return re.compile(rf"[-+]?(({whole})(\{decimal}\d*)?|\{decimal}\d+)([eE][-+]?\d+)?", re.ASCII)


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class Ambiguous(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{text!r} {cause}")
        self.text = text


def tidy(text: str) -> str:
    return " ".join(text.split())


def key(text: str) -> str:
    """What two spellings of one name have in common: 'Male ' and 'male', or '1.0' and '1'."""
    text = tidy(unicodedata.normalize("NFKC", text))
    return spell(float(text)) if "," not in text and _NUMBERS["."].fullmatch(text) else text.casefold()


def spell(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most of these cells prove, if any does."""
    proofs = [next(iter(found)) for found in map(_readings, texts) if len(found) == 1]
    return max(".,", key=proofs.count) if proofs else None


def number(text: str, decimal: str | None) -> float | None:
    readings = _readings(text)
    if decimal:
        return readings.get(decimal)
    if len(set(readings.values())) > 1:
        raise Ambiguous(
            text, "could have a decimal mark or a thousands separator. Save numbers without thousands separators"
        )
    return next(iter(readings.values()), None)


def years(texts: Sequence[str]) -> Floats | None:
    """Dates as fractional years, if one format reads them all."""
    if not all(re.search(r"\d.*\W.*\W.*\d", text) for text in texts):
        return None
    readings = []
    for date_format in _DATE_FORMATS:
        dates = pd.to_datetime(list(texts), format=date_format, errors="coerce", utc=True)
        if not dates.hasnans:
            readings.append(
                1970 + np.asarray((dates - pd.Timestamp(0, tz="UTC")).total_seconds()) / (365.2425 * 86_400)
            )
    for other in readings[1:]:
        if (differs := other != readings[0]).any():
            raise Ambiguous(texts[differs.argmax()], "could be day first or month first. Save dates as YYYY-MM-DD")
    return readings[0] if readings else None


def _readings(text: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    text = _GROUPING.sub("", tidy(text).translate(_PLAIN_DIGITS))
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }
