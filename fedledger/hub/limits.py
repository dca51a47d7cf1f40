"""How much a hub does for one member. docs/hubs.md states these."""

import time
from dataclasses import dataclass, field

from fedledger.protocol.spec import MAX_BLOB_BYTES

CALL_BYTES = 2 * 2**20
BLOB_BYTES = MAX_BLOB_BYTES
MESSAGES_A_ROUND = 512


@dataclass
class Allowance:
    """It refills evenly, and is whole again after `seconds`."""

    size: float
    seconds: float
    _used: float = 0
    _since: float = field(default_factory=time.monotonic)

    def take(self, amount: float = 1) -> bool:
        now = time.monotonic()
        self._used, self._since = max(0, self._used - (now - self._since) * self.size / self.seconds), now
        if self._used + amount > self.size:
            return False
        self._used += amount
        return True


@dataclass(frozen=True)
class Allowances:
    requests: Allowance
    uploads: Allowance
    gas: Allowance

    @classmethod
    def of_a_member(cls) -> Allowances:
        return cls(Allowance(5000, 5), Allowance(32 * 2**30, 3600), Allowance(200_000_000, 3600))

    @classmethod
    def of_an_outsider(cls) -> Allowances:
        """Keys cost nothing, so all that have never been admitted share one."""
        return cls(Allowance(300, 10), Allowance(0, 1), Allowance(20_000_000, 3600))
