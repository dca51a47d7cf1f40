"""What a hub knows of the chain. All its members share one reading for each block."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from fedledger.contracts.governance import Ledger
from fedledger.network.gateway import Gateway
from fedledger.protocol.task import NO_ADDRESS, Address, Admission, Progress, Role

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Caller:
    key: Address
    member: Address | None
    """None for a key that is no member's, or no longer."""
    admission: Admission

    @property
    def is_admitted(self) -> bool:
        return self.admission == Admission.ADMITTED


class Watch:
    def __init__(self, ledger: Callable[[], Ledger], gateway: Gateway | None) -> None:
        """`ledger` blocks, and so do all calls of the contracts."""
        self._ledger, self._gateway = ledger, gateway
        self._head: object = None
        self._polled = 0.0
        self._readings: dict[Hashable, asyncio.Future[Any]] = {}
        self._revision: object = None
        self._callers: dict[Address, Caller] = {}
        self._seated: set[tuple[int, Address]] = set()
        self.listeners: set[asyncio.Event] = set()
        if gateway:
            gateway.on_block = self._on_block

    @property
    def patience(self) -> float | None:
        """How long a listener may sleep, since only the embedded chain says when it has a new block."""
        return None if self._gateway else POLL_SECONDS

    async def read[T](self, name: Hashable, reading: Callable[[Ledger], T]) -> T:
        if not self._gateway and time.monotonic() > self._polled + POLL_SECONDS:
            self._polled = time.monotonic()
            if (head := await self.afresh(lambda ledger: ledger.chain.block()["hash"])) != self._head:
                self._head = head
                self._on_block()
        if (known := self._readings.get(name)) is None or (known.done() and known.exception()):
            known = self._readings[name] = asyncio.ensure_future(self.afresh(reading))
        found: T = await asyncio.shield(known)
        return found

    async def afresh[T](self, reading: Callable[[Ledger], T]) -> T:
        return await asyncio.to_thread(lambda: reading(self._ledger()))

    async def progress(self, task: int) -> tuple[Progress, int]:
        """With the consortium's revision."""
        return await self.read(task, lambda ledger: ledger.tasks.progress(task)[:2])

    async def caller(self, key: Address) -> Caller:
        revision = await self.read("revision", lambda ledger: (ledger.consortium.address, ledger.consortium.revision()))
        if revision != self._revision:
            self._revision, self._callers = revision, {}
        if found := self._callers.get(key):
            return found
        found = await self.afresh(lambda ledger: _caller(ledger, key))
        if found.is_admitted and revision == self._revision:
            self._callers[key] = found
        return found

    async def is_seated(self, task: int, member: Address) -> bool:
        if (task, member) not in self._seated:
            if (await self.afresh(lambda ledger: ledger.tasks.member(task, member))).role == Role.NONE:
                return False
            self._seated.add((task, member))
        return True

    def _on_block(self) -> None:
        self._readings = {}
        for listener in self.listeners:
            listener.set()


def _caller(ledger: Ledger, key: Address) -> Caller:
    consortium = ledger.consortium
    if (member := consortium.holder_of(key)) == NO_ADDRESS:
        # An auditor need not have registered.
        return (
            Caller(key, key, Admission.ADMITTED) if consortium.is_auditor(key) else Caller(key, None, Admission.UNKNOWN)
        )
    record = consortium.participant(member)
    return Caller(key, member, record.admission) if record.key == key else Caller(key, None, Admission.UNKNOWN)
