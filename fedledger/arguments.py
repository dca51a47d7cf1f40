"""The forms in which Python callers may give what the command line gives as text."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

PathLike = str | Path
Names = str | Iterable[str]
"""One name, or several."""
Merges = Mapping[str, Iterable[object]]
"""For a class, the label's values that count as it."""


def home_path(home: PathLike | None) -> Path:
    return Path(home or os.environ.get("FEDLEDGER_HOME") or "~/.fedledger").expanduser().absolute()


def absolute(path: PathLike | None) -> Path | None:
    return Path(path).absolute() if path else None


def as_names(given: Names | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else () if given is None else tuple(map(str, given))


def as_merges(given: Merges | None) -> dict[str, tuple[str, ...]]:
    return {
        str(name): (values,) if isinstance(values, str) else tuple(map(str, values))
        for name, values in (given or {}).items()
    }
