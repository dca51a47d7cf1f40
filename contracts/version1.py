"""Clients of release 0.1.0's contracts. Their ABIs here keep only the views, and what ends a task or pays it out."""

from collections.abc import Sequence
from typing import cast

from fedledger.contracts.binding import Signature, artifact
from fedledger.contracts.chain import Chain
from fedledger.contracts.governance import Consortium, Ledger, ModelRegistry, Tasks
from fedledger.protocol import contracts1
from fedledger.protocol.task import Address, Progress


class ConsortiumV1(Consortium):
    NAME, CALLS, RECORDS = "ConsortiumV1", (), contracts1.RECORDS  # type: ignore[assignment]

    def keys_of(self, accounts: Sequence[Address], *, block: str = "latest") -> tuple[Address, ...]:
        return tuple(accounts)


class TasksV1(Tasks):
    NAME, CALLS, RECORDS = "TasksV1", ("ConsortiumV1",), contracts1.RECORDS  # type: ignore[assignment]

    def progress(self, id: int, *, block: str = "latest") -> tuple[Progress, int, int]:
        current, time = cast(tuple[Progress, int], self._call("progress", id, block=block))
        return current, 0, time

    def ends_at(self, id: int, *, block: str = "latest") -> int:
        return self.progress(id, block=block)[0].deadline

    def sources(self) -> list[Address]:
        return [self.address]

    @classmethod
    def _events(cls) -> dict[str, Signature]:
        return artifact(cls.NAME).events


def ledger_at(chain: Chain, consortium: Address, tasks: Address, registry: Address) -> Ledger:
    return Ledger(chain, ConsortiumV1(chain, consortium), TasksV1(chain, tasks), ModelRegistry(chain, registry), None)


def tasks_at(chain: Chain, address: Address) -> Tasks:
    """Of either version, for someone who has only its address."""
    tasks = Tasks(chain, address)
    return TasksV1(chain, address) if Consortium(chain, tasks.consortium()).version() == 1 else tasks
