"""One task as the chain shows it now, read incrementally."""

from functools import cached_property

from fedledger.contracts.feed import EventFeed
from fedledger.contracts.governance import Ledger, Tasks
from fedledger.protocol.errors import NotAllowed, NotFound, Unavailable
from fedledger.protocol.history import History, Round
from fedledger.protocol.task import NO_ADDRESS, Address, Member, Phase, Policy, Role, Standing, Step, Summary
from fedledger.protocol.transcript import hash_of
from fedledger.protocol.units import Currency
from fedledger.runtime.connection import Connection

_REORGANISATION_SECONDS = 3600  # a proposal that is mined again may land in an earlier block

Seat = tuple[Role, int]


class TaskView:
    def __init__(self, connection: Connection, task: int | None = None) -> None:
        """By default the latest task."""
        self.connection = connection
        self.id = connection.ledger.tasks.task_count() if task is None else task
        if task is None and not self.id:
            raise NotFound("This consortium has no task yet. An owner makes one with `coordinator propose`.")
        self._summary: Summary | None = None
        self._history: History | None = None
        self._signers: dict[Address, Seat] | None = None
        self._read_state()

    @property
    def ledger(self) -> Ledger:
        return self.connection.ledgers.of(self.id)[0]

    @property
    def tasks(self) -> Tasks:
        return self.ledger.tasks

    @property
    def currency(self) -> Currency:
        return self.connection.currency if self.ledger.version > 1 else Currency()

    @property
    def scope(self) -> str:
        return scope_of(self.connection.consortium.chain_id, self.tasks.address, self.id)

    @property
    def step(self) -> Step:
        return self.progress.step(self.id)

    @cached_property
    def first_block(self) -> int:
        moment = self.summary.proposed_at - _REORGANISATION_SECONDS
        return self.ledger.chain.block_before(moment, self.connection.ledgers.of(self.id)[1])

    def refresh(self, afresh: bool = False) -> None:
        """`afresh` forgets what was read before, which a lagging node or a restored host may have made wrong."""
        before = self.progress.phase.is_training, self.progress.eligible, self.revision
        self._read_state()
        self._history = None
        # While training runs, only a trainer's arrival or a member's new key changes what roles read of the members.
        if (
            afresh
            or not before[0]
            or before != (self.progress.phase.is_training, self.progress.eligible, self.revision)
        ):
            self._summary = self._signers = None
        if afresh:
            self._feed.forget()

    @property
    def summary(self) -> Summary:
        self._summary = self._summary or self.tasks.summary(self.id)
        return self._summary

    @property
    def history(self) -> History:
        self._history = self._history or self._feed.read(self.tasks)
        return self._history

    @property
    def signers(self) -> dict[Address, Seat]:
        """The members that are not suspended, by their present keys."""
        if self._signers is None:
            seats = seats_of(self.summary)
            keys = self.ledger.consortium.keys_of(list(seats))
            self._signers = {key: seat for key, seat in zip(keys, seats.values(), strict=True) if key != NO_ADDRESS}
        return self._signers

    @cached_property
    def policy(self) -> Policy:
        return self.ledger.consortium.policy(self.summary.policy_version)

    def judged_round(self, number: int) -> Round:
        """A round that has its scores. Acting on logs that lag behind the state would give a wrong model."""
        record, now = self.history.round(number), self.progress
        is_current = number and number == now.round and now.phase == Phase.AGGREGATE
        if is_current and (not record.scores or hash_of(record.scores) != now.scores_hash):
            raise Unavailable("The node's logs and its state disagree, as they do during a reorganisation.")
        return record

    def now(self) -> tuple[int, int]:
        """The chain's latest block, and its time."""
        return self.ledger.chain.block_number(), self.tasks.clock()

    def member(self, account: Address) -> Member:
        return self.tasks.member(self.id, account)

    def member_as(self, account: Address, role: Role) -> Member:
        member = self.member(account)
        if member.role != role:
            raise NotAllowed(
                f"{account} is no {role.words} of task {self.id}. Check `task` and `home`, or join it first."
            )
        return member

    @cached_property
    def _feed(self) -> EventFeed:
        return EventFeed(self.first_block, self.id)

    def _read_state(self) -> None:
        state = self.tasks.state(self.id)
        self.progress, self.revision, self.time = state.progress, state.revision, state.time
        if self.ledger.version > 1:
            self.connection.note_revision(state.revision)


def seats_of(summary: Summary) -> dict[Address, Seat]:
    roles = {Role.OWNER: (summary.owner,), Role.TRAINER: summary.trainers, Role.VERIFIER: summary.verifiers}
    return {account: (role, seat) for role, accounts in roles.items() for seat, account in enumerate(accounts)}


def latest_task_of(connection: Connection, account: Address) -> int | None:
    numbers = range(connection.ledger.tasks.task_count(), 0, -1)
    return next((task for task in numbers if connection.ledgers.of(task)[0].tasks.member(task, account).role), None)


def scope_of(chain_id: int, tasks: Address, task: int) -> str:
    """Names a task among all chains' tasks."""
    return f"{chain_id}/{tasks.lower()}/{task}"


def has_earned_model(view: TaskView, trainer: Address) -> bool:
    """Whether an update of its own was accepted, and it is neither punished nor expelled."""
    member = view.member(trainer)
    entries = (record.entries().get(member.seat) for record in view.history.rounds.values())
    return member.standing == Standing.GOOD and not member.expelled and any(one and one.score for one in entries)
