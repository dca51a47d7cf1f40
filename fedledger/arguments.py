"""The forms in which Python callers may give what the command line gives as text."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from fedledger.protocol.errors import BadOption

PathLike = str | Path
Names = str | Iterable[str]
"""One name, or several."""
Merges = Mapping[str, Iterable[object]]
"""For a class, the label's values that count as it."""
Codes = str | float | Iterable[object] | Mapping[str, object]
"""Codes for no value: of every column, or by column."""


def home_path(home: PathLike | None) -> Path:
    return Path(home or os.environ.get("FEDLEDGER_HOME") or "~/.fedledger").expanduser().absolute()


def absolute(path: PathLike | None) -> Path | None:
    return Path(path).absolute() if path else None


def as_names(given: Names | None) -> tuple[str, ...]:
    return () if given is None else _several(given)


def as_merges(given: Merges | None) -> dict[str, tuple[str, ...]]:
    return {str(name): _several(values) for name, values in (given or {}).items()}


def as_codes(given: Codes | None) -> tuple[str, ...]:
    """Each as CODE or COLUMN=CODE."""
    if isinstance(given, Mapping):
        return tuple(f"{column}={code}" for column, codes in given.items() for code in _several(codes))
    return () if given is None else _several(given)


def _several(given: object) -> tuple[str, ...]:
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def as_budget(epsilon: float | str | None) -> float:
    """Zero stands for no noise, as it does on the chain."""
    try:
        budget = 0 if _is_none(epsilon) else float(str(epsilon))
    except ValueError:
        budget = -1
    if budget and not 0.001 <= budget <= 1000:
        raise BadOption(f"A privacy budget is a number from 0.001 to 1000, or none. It cannot be {epsilon!r}.")
    return budget


def as_consent(epsilon: float | str | None) -> float:
    """Whoever writes zero here may mean the strictest budget, so only the word consents to no noise."""
    budget = as_budget(epsilon)
    if not budget and not _is_none(epsilon):
        raise BadOption("No task can keep to a privacy budget of 0. To consent to no noise at all, write none.")
    return budget


def _is_none(epsilon: float | str | None) -> bool:
    return str(epsilon).strip().casefold() == "none"
