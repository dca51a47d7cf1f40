"""How long a member has itself waited for something.

A deadline on the chain also passes during an outage. So before it goes on without another member, a role has waited
its own time, while it was connected.
"""

import time
from collections.abc import Hashable


class Stopwatch:
    def __init__(self) -> None:
        self._started: dict[Hashable, float] = {}

    def since(self, event: Hashable) -> float:
        """In seconds, from when it was first asked about."""
        now = time.monotonic()
        return now - self._started.setdefault(event, now)

    def every(self, event: Hashable, seconds: float) -> bool:
        if is_due := self.since(event) > seconds:
            del self._started[event]
        return is_due

    def reset(self) -> None:
        self._started.clear()
