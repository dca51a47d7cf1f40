"""Dates as fractional years."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_TIME = r"(?:[ t:](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<day>\d\d?)[-/ .]*(?P<month>[a-z]{{3,9}})[-/ .,]*{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
        rf"(?P<first>\d\d?)/(?P<other>\d\d?)/{_YEAR}",
        r"(?P<first>\d\d?)-(?P<other>\d\d?)-(?P<year>\d{4})",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_SECONDS_A_YEAR = 365.2425 * 86_400
_WIDEST_SHORT_YEARS = 90  # more, and the oldest and the newest may well be neighbours across the century

Parts = dict[str, str | None]


def read_dates(texts: Sequence[str], today: datetime) -> list[float | str | None]:
    """For each text in lower case: its year, or why it is ambiguous, or None if it is no date.

    The whole column tells whether days come first. A year of two digits is the latest that is not after `today`.
    """
    parts = [next((found.groupdict() for form in _FORMS if (found := form.fullmatch(text))), {}) for text in texts]
    orders = {key for key in ("first", "other") if any(int(part.get(key) or 0) > 12 for part in parts)}
    read = [_iso(text) or _either_way(part, orders, today) for text, part in zip(texts, parts, strict=True)]
    short = {
        at: year for at, year in enumerate(read) if isinstance(year, float) and len(parts[at].get("year", "")) == 2
    }
    if short and (newest := max(short.values())) - min(short.values()) > _WIDEST_SHORT_YEARS:
        for at in (at for at, year in short.items() if year > newest - (100 - _WIDEST_SHORT_YEARS)):
            read[at] = "could be in either century. Save dates as YYYY-MM-DD"
    return read


def _iso(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return _as_year(datetime.fromisoformat(text.upper())) if _ISO.match(text) else None
    return None


def _either_way(parts: Parts, orders: set[str], today: datetime) -> float | str | None:
    if "first" not in parts:
        return _year_of(parts, parts["day"], parts["month"], today) if parts else None
    ways = {
        "first": _year_of(parts, parts["first"], parts["other"], today),
        "other": _year_of(parts, parts["other"], parts["first"], today),
    }
    found = {year for day, year in ways.items() if year and (len(orders) != 1 or day in orders)}
    return "could be day first or month first. Save dates as YYYY-MM-DD" if len(found) > 1 else next(iter(found), None)


def _year_of(parts: Parts, day: str | None, month: str | None, today: datetime) -> float | None:
    year, hour = parts["year"] or "", int(parts["hour"] or 0)
    hour = hour % 12 + 12 * (parts["half"] == "pm") if parts["half"] else hour
    time = timedelta(hours=hour, minutes=int(parts["minute"] or 0), seconds=float(parts["second"] or 0))
    with suppress(ValueError, OverflowError):
        date = _MONTH_NUMBERS.get(month or "") or int(month or 0), int(day or 0)
        century = 0 if len(year) == 4 else today.year // 100 * 100
        is_future = century and (century + int(year), *date) > (today.year, today.month, today.day)
        return _as_year(datetime(century + int(year) - 100 * is_future, *date) + time)
    return None


def _as_year(moment: datetime) -> float:
    return 1970 + (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / _SECONDS_A_YEAR
