"""How long to pause between tries. Whatever is tried again takes its pauses from here."""

from collections.abc import Iterator


def pauses(first: float, longest: float) -> Iterator[float]:
    """In seconds, doubling up to `longest`, without end."""
    pause = first
    while True:
        yield pause
        pause = min(longest, 2 * pause)
