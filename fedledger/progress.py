"""How long work tells its caller what it is doing. The library itself prints nothing."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """What `on_progress` is given: a `message`, the `round` that it concerns if any, and whether it is a `warning`."""

    message: str
    round: int | None = None
    warning: bool = False


OnProgress = Callable[[Notice], object]

_SECONDS_BETWEEN_REPORTS = 3
_listener: ContextVar[OnProgress | None] = ContextVar("listener", default=None)
_log = logging.getLogger("fedledger")
_log.addHandler(logging.NullHandler())


@contextmanager
def reporting_to(on_progress: OnProgress | None) -> Iterator[None]:
    token = _listener.set(on_progress or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


def listening() -> OnProgress:
    """With no listener, as under Flower's own runtime, notices go to the logger named fedledger."""
    return _listener.get() or (
        lambda notice: _log.log(logging.WARNING if notice.warning else logging.INFO, notice.message)
    )


def notify(message: str, round_number: int | None = None, warning: bool = False) -> None:
    listening()(Notice(message, round_number, warning))


def notify_round(round_number: int, what: str) -> None:
    notify(f"Round {round_number}: {what}.", round_number)


def with_progress[T](items: Collection[T], what: str) -> Iterator[T]:
    """Says how far it has come every few seconds, and so nothing if it is quick."""
    told = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() > told + _SECONDS_BETWEEN_REPORTS:
            told = time.monotonic()
            notify(f"{what}: {done:,} of {len(items):,}.")
        yield item
