"""Clients of the consortium's contracts: their bindings, and what the roles need on top."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from fedledger.contracts import bindings
from fedledger.contracts.binding import Signature, artifact
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol.errors import NotFound
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import NO_ADDRESS, Address, Hub, Participant, Phase, Policy, Progress

CONTRACTS_VERSION = 2
PHASE_CHANGE_GAS = 100_000
"""Spare gas for a step that may turn out to be the last of its phase, which then opens the next."""


class Consortium(bindings.ConsortiumBinding):
    CALLS = ("Tasks",)

    def policy_in_force(self) -> Policy:
        return self.policy(self.policy_version())


@dataclass(frozen=True)
class State:
    progress: Progress
    revision: int
    time: int
    """Of the latest block."""


class Tasks(bindings.TasksBinding):
    CALLS = ("Consortium", "Vault")

    def state(self, task: int) -> State:
        """Of a task that must exist."""
        if 0 < task < 2**64 and (found := State(*self.progress(task))).progress.phase != Phase.NONE:
            return found
        raise NotFound(f"There is no task {task}; this consortium has {self.task_count()}.")

    def clock(self) -> int:
        """An idle chain's latest block can be hours old, and some nodes give its time for the pending block too."""
        return max(self.progress(0, block="pending")[2], int(time.time()))

    @cached_property
    def board(self) -> Rounds:
        """The contract that takes the signed results."""
        return Rounds(self.chain, self.rounds())

    def sources(self) -> list[Address]:
        return [self.address, self.board.address]

    @classmethod
    def _events(cls) -> dict[str, Signature]:
        return artifact("Tasks").events | artifact("Rounds").events


class Rounds(bindings.RoundsBinding):
    CALLS = ("Tasks", "Consortium")

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.chain.id, self.address)


class Hubs(bindings.HubsBinding):
    CALLS = ("Consortium",)

    def usable(self) -> list[Hub]:
        return [hub for hub, is_usable in zip(*self.all(), strict=True) if is_usable]


class ModelRegistry(bindings.ModelRegistryBinding):
    CALLS = ("LinearModel", "Consortium")

    def published(self, task: int) -> Address | None:
        address = self.model_of(task)
        return address if int(address, 16) else None


@dataclass(frozen=True)
class Carried:
    """What a new consortium takes over from an earlier one."""

    members: Sequence[tuple[Address, Participant, bool]] = ()
    """Each one's address, its record, and whether it is an auditor."""
    tasks: int = 0


@dataclass(frozen=True)
class Ledger:
    """One consortium's contracts. Those of version 1 have no list of hubs."""

    chain: Chain
    consortium: Consortium
    tasks: Tasks
    registry: ModelRegistry
    hubs: Hubs | None

    @property
    def version(self) -> int:
        return CONTRACTS_VERSION if self.hubs else 1

    @classmethod
    def deploy(
        cls,
        chain: Chain,
        auditor: Signer,
        treasury: Address,
        policy: Policy,
        token: Address = NO_ADDRESS,
        carried: Carried | None = None,
    ) -> Ledger:
        carried, forwarder = carried or Carried(), bindings.ForwarderBinding.deploy(chain, auditor)
        consortium = Consortium.deploy(chain, auditor, forwarder.address, treasury, policy)
        for member in carried.members:
            consortium.carry(*member).send(auditor)
        rounds = _created_by(auditor.address, chain.nonce(auditor.address) + 1)
        tasks = Tasks.deploy(chain, auditor, consortium.address, rounds, token, carried.tasks)
        Rounds.deploy(chain, auditor, consortium.address, tasks.address)
        consortium.bind_tasks(tasks.address).send(auditor)
        registry = ModelRegistry.deploy(chain, auditor, tasks.address)
        return cls(chain, consortium, tasks, registry, Hubs.deploy(chain, auditor, consortium.address))


def _created_by(sender: Address, nonce: int) -> Address:
    import rlp  # slow to import, and only a founder needs it

    return to_checksum_address(keccak(rlp.encode([bytes.fromhex(sender[2:]), nonce]))[12:])
