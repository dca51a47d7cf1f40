"""Clients of the consortium's contracts: their bindings, and what the roles need on top."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import eth_abi.abi
from eth_utils.crypto import keccak

from fedledger.contracts.bindings import ConsortiumBinding, ModelRegistryBinding, TasksBinding
from fedledger.contracts.chain import Chain, Receipt, Signer
from fedledger.protocol.errors import NotFound
from fedledger.protocol.task import Address, Phase, Policy, Progress, Terms
from fedledger.protocol.verdict import Verdict

CONTRACTS_VERSION = 1
PHASE_CHANGE_GAS = 250_000
"""Spare gas for a step that may be the last of its phase: it then opens the next, and may record a punishment."""


class Consortium(ConsortiumBinding):
    def policy_in_force(self) -> Policy:
        return self.policy(self.policy_version())


class Tasks(TasksBinding):
    CALLS = ("Consortium",)

    def state(self, task: int) -> tuple[Progress, int]:
        """The progress of a task that must exist, and the time of the latest block."""
        if 0 < task < 2**256 and (found := self.progress(task))[0].phase != Phase.NONE:
            return found
        raise NotFound(f"There is no task {task}; this consortium has {self.task_count()}.")

    def clock(self) -> int:
        """An idle chain's latest block can be hours old, so deadlines are judged by the pending one."""
        return self.progress(0, block="pending")[1]

    def watch(self, task: int, known: Progress, watched: Sequence[str]) -> None:
        """Pause for up to a few seconds, or until one of the watched fields changes."""
        names = [field.name for field in fields(known)]
        words = [(names.index(name), int(getattr(known, name))) for name in watched]
        self.chain.watch(self.address, self._calldata("progress", task), words)

    def open_task(self, owner: Signer, terms: Terms) -> int:
        receipt = self.propose(terms, value=terms.escrow + terms.owner_bond).send(owner)
        return int(self.emitted(receipt)[0].args["task"])

    def commit_verdict(self, verifier: Signer, task: int, round_number: int, verdict: Verdict, salt: bytes) -> Receipt:
        types = ["uint256", "address", "uint256", "uint256", "address", "uint256[]", "bytes32"]
        sealed = [self.chain.id, self.address, task, round_number, verifier.address, verdict.words(), salt]
        return self.commit(task, round_number, keccak(eth_abi.abi.encode(types, sealed))).send(
            verifier, PHASE_CHANGE_GAS
        )

    def reveal_verdict(self, verifier: Signer, task: int, progress: Progress, verdict: Verdict, salt: bytes) -> Receipt:
        updates, verifiers = len(verdict.entries), progress.panel.bit_count()
        # The dearest tally: every ballot differs, and every trainer is punished.
        tally_gas = PHASE_CHANGE_GAS + 30_000 * verifiers + updates * (35_000 + 2000 * verifiers + 250 * verifiers**2)
        return self.reveal(task, progress.round, verdict.words(), salt).send(verifier, tally_gas)


class ModelRegistry(ModelRegistryBinding):
    CALLS = ("LinearModel",)

    def published(self, task: int) -> Address | None:
        address = self.model_of(task)
        return address if int(address, 16) else None


@dataclass(frozen=True)
class Ledger:
    """One consortium's contracts."""

    chain: Chain
    consortium: Consortium
    tasks: Tasks
    registry: ModelRegistry

    @classmethod
    def deploy(cls, chain: Chain, auditor: Signer, treasury: Address, policy: Policy) -> "Ledger":
        consortium = Consortium.deploy(chain, auditor, treasury, policy)
        tasks = Tasks.deploy(chain, auditor, consortium.address)
        consortium.bind_tasks(tasks.address).send(auditor)
        return cls(chain, consortium, tasks, ModelRegistry.deploy(chain, auditor, tasks.address))
