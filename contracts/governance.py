"""Typed clients of the consortium's contracts. Their NatSpec says what each call does."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any

import eth_abi.abi
from eth_utils.crypto import keccak

from fedledger.contracts.binding import Contract
from fedledger.contracts.chain import Chain, Receipt, Signer
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Address, Member, Participant, Phase, Policy, Progress, Summary, Terms
from fedledger.protocol.verdict import Verdict

CONTRACTS_VERSION = 1

_PHASE_CHANGE_GAS = 250_000  # whoever happens to act last opens the next phase, and may record a punishment


class Consortium(Contract):
    NAME = "Consortium"

    def participant(self, account: Address) -> Participant:
        record: Participant = self.call("participant", account)
        return record

    def policy(self, version: int | None = None) -> Policy:
        """The version in force, unless one is named."""
        policy: Policy = self.call("policy", version or self.call("policyVersion"))
        return policy


class Tasks(Contract):
    NAME = "Tasks"
    CALLS = ("Consortium",)

    def count(self) -> int:
        return int(self.call("taskCount"))

    def progress(self, task: int) -> tuple[Progress, int]:
        """The task's state, and the time of the latest block."""
        current, time = self.call("progress", task)
        if current.phase == Phase.NONE:
            raise BadInput(f"There is no task {task}; this consortium has {self.count()}.")
        return current, time

    def clock(self) -> int:
        """An idle chain's latest block can be hours old, so deadlines are judged by the pending one."""
        return int(self.call("progress", 0, block="pending")[1])

    def summary(self, task: int) -> Summary:
        summary: Summary = self.call("summary", task)
        if not summary.policy_version:
            raise BadInput(f"There is no task {task}; this consortium has {self.count()}.")
        return summary

    def member(self, task: int, account: Address) -> Member:
        member: Member = self.call("member", task, account)
        return member

    def watch(self, task: int, known: Progress, watched: Sequence[str]) -> None:
        """Pause for up to a few seconds, or until one of the watched fields changes."""
        names = [field.name for field in fields(known)]
        words = [(names.index(name), int(getattr(known, name))) for name in watched]
        self.chain.watch(self.address, self.calldata("progress", task), words)

    def propose(self, account: Signer, terms: Terms) -> int:
        receipt = self.send(account, "propose", astuple(terms), value=terms.escrow + terms.owner_bond)
        return int(self.emitted(receipt)[0].args["task"])

    def act(self, account: Signer, function: str, task: int, *args: Any, value: int = 0) -> Receipt:
        """A step that may turn out to be the last of its phase."""
        return self.send(account, function, task, *args, value=value, spare_gas=_PHASE_CHANGE_GAS)

    def commit(self, account: Signer, task: int, round_number: int, verdict: Verdict, salt: bytes) -> Receipt:
        commitment = self.commitment(account.address, task, round_number, verdict.words(), salt)
        return self.act(account, "commit", task, round_number, commitment)

    def reveal(self, account: Signer, task: int, progress: Progress, verdict: Verdict, salt: bytes) -> Receipt:
        updates, verifiers = len(verdict.entries), progress.panel.bit_count()
        # The dearest tally: every ballot differs, and every trainer is punished.
        tally_gas = _PHASE_CHANGE_GAS + 30_000 * verifiers + updates * (35_000 + 2000 * verifiers + 250 * verifiers**2)
        return self.send(account, "reveal", task, progress.round, verdict.words(), salt, spare_gas=tally_gas)

    def commitment(self, sender: Address, task: int, round_number: int, words: Sequence[int], salt: bytes) -> bytes:
        types = ["uint256", "address", "uint256", "uint256", "address", "uint256[]", "bytes32"]
        return keccak(eth_abi.abi.encode(types, [self.chain.id, self.address, task, round_number, sender, words, salt]))


class ModelRegistry(Contract):
    NAME = "ModelRegistry"
    CALLS = ("LinearModel",)

    def model_of(self, task: int) -> Address | None:
        address: Address = self.call("modelOf", task)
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
        consortium = Consortium.deploy(chain, auditor, treasury, astuple(policy))
        tasks = Tasks.deploy(chain, auditor, consortium.address)
        consortium.send(auditor, "bindTasks", tasks.address)
        return cls(chain, consortium, tasks, ModelRegistry.deploy(chain, auditor, tasks.address))
