"""All that the chain says about a task, taken at one moment. The audit reads nothing else from the chain."""

from dataclasses import dataclass, field
from functools import cached_property

from fedledger.contracts.chain import Log
from fedledger.contracts.feed import EventFeed
from fedledger.contracts.governance import Tasks
from fedledger.contracts.version1 import TasksV1
from fedledger.decisions.model_code import shard_addresses
from fedledger.protocol.errors import Unavailable
from fedledger.protocol.history import History
from fedledger.protocol.task import NO_ADDRESS, Address, Cid, Member, Policy, Progress, Summary
from fedledger.runtime.view import TaskView, scope_of

_ATTEMPTS = 50


@dataclass(frozen=True)
class Publication:
    address: Address
    code: bytes
    shards: tuple[bytes, ...]


@dataclass(frozen=True)
class Evidence:
    chain_id: int
    tasks: Address
    registry: Address
    task: int
    progress: Progress
    summary: Summary
    policy: Policy
    members: dict[Address, Member]
    names: dict[Address, str]
    logs: list[Log]
    publication: Publication | None
    version: int
    """Of the contracts."""
    rounds: Address = NO_ADDRESS
    """The contract for which messages are signed."""
    keys: dict[Address, Address] = field(default_factory=dict)
    """Each key that a member or the auditor has had, and whose it was."""

    @property
    def scope(self) -> str:
        return scope_of(self.chain_id, self.tasks, self.task)

    @cached_property
    def history(self) -> History:
        return History.of(map((TasksV1 if self.version == 1 else Tasks).decode, self.logs))

    @property
    def auditor(self) -> Address | None:
        return self.history.auditor()

    @cached_property
    def erased_updates(self) -> set[Cid]:
        return self.history.erased_updates(self.summary.trainers)

    def party(self, account: Address) -> str:
        return f"{self.members[account].role.words} {self.names[account]!r} ({account})"


def collect(view: TaskView) -> Evidence:
    """Nodes need keep no old state, so this reads the latest, again if the task moved on meanwhile."""
    ledger, logs = view.ledger, list[Log]()
    last = ledger.chain.block_number()
    logs += ledger.tasks.logs(view.first_block, last, view.id)
    for _ in range(_ATTEMPTS):
        progress, summary = ledger.tasks.state(view.id).progress, ledger.tasks.summary(view.id)
        members = {account: view.member(account) for account in (summary.owner, *summary.trainers, *summary.verifiers)}
        newer = ledger.tasks.logs(last + 1, last := ledger.chain.block_number(), view.id)
        if not newer:
            break
        logs += newer
    else:
        raise Unavailable(f"Task {view.id} changes too fast to be read at one moment. Try again.")

    publication = None
    if address := ledger.registry.published(view.id):
        code = ledger.chain.code(address)
        publication = Publication(address, code, tuple(ledger.chain.code(shard)[1:] for shard in shard_addresses(code)))
    return Evidence(
        chain_id=ledger.chain.id,
        tasks=ledger.tasks.address,
        registry=ledger.registry.address,
        task=view.id,
        progress=progress,
        summary=summary,
        policy=ledger.consortium.policy(summary.policy_version),
        members=members,
        names={account: view.connection.identity(account).name for account in members},
        logs=logs,
        publication=publication,
        version=ledger.version,
        rounds=ledger.tasks.board.address if ledger.version > 1 else NO_ADDRESS,
        keys=_keys_of(view, {*members, summary.auditor}) if ledger.version > 1 else {},
    )


def _keys_of(view: TaskView, accounts: set[Address]) -> dict[Address, Address]:
    changes = EventFeed(view.connection.consortium.deployed_block, names=["KeyChanged"]).read(view.ledger.consortium)
    return {event.args["key"]: event.args["account"] for event in changes.events if event.args["account"] in accounts}
