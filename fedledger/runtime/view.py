"""One task as the chain shows it now, read incrementally."""

from collections.abc import Collection
from functools import cached_property

from fedledger.contracts.binding import Contract
from fedledger.contracts.governance import Tasks
from fedledger.protocol.errors import NotAllowed, NotFound, Unavailable
from fedledger.protocol.history import History, Round
from fedledger.protocol.task import Address, Member, Phase, Policy, Role, Summary, seats
from fedledger.runtime.connection import Connection

_REORGANISATION_DEPTH = 64  # a proposal that is mined again may land in an earlier block


class EventFeed:
    """A contract's events, fetched once each, and afresh after a reorganisation."""

    def __init__(self, first_block: int, subject: int | None = None, names: Collection[str] = ()) -> None:
        self._first, self._subject, self._names = max(0, first_block), subject, names
        self._history = History()
        self._tip: tuple[int, str] | None = None

    def read(self, contract: Contract) -> History:
        latest = contract.chain.block()
        number = int(latest["number"], 16)
        known_number, known_hash = self._tip or (self._first - 1, None)
        if latest["hash"] == known_hash:
            return self._history
        extends = contract.chain.is_embedded or known_hash in (None, latest["parentHash"])
        if not extends and known_hash != contract.chain.block(known_number).get("hash"):
            self._history, self._tip, known_number = History(), None, self._first - 1
        for event in contract.events(known_number + 1, number, self._subject, self._names):
            self._history.add(event)
        self._tip = number, latest["hash"]
        return self._history


class TaskView:
    def __init__(self, connection: Connection, task: int | None = None, events: Collection[str] = ()) -> None:
        """By default the latest task, and all its events."""
        self.connection = connection
        self.id = self.tasks.task_count() if task is None else task
        if task is None and not self.id:
            raise NotFound("This consortium has no task yet. An owner makes one with `coordinator propose`.")
        self.progress, self.time = self.tasks.state(self.id)
        self._summary: Summary | None = None
        self._history: History | None = None
        self._feed = EventFeed(self.summary.proposed_block - _REORGANISATION_DEPTH, self.id, events)

    @property
    def tasks(self) -> Tasks:
        return self.connection.ledger.tasks

    @property
    def scope(self) -> str:
        return scope_of(self.connection.consortium.chain_id, self.connection.consortium.tasks, self.id)

    def refresh(self) -> None:
        before = self.progress
        self.progress, self.time = self.tasks.state(self.id)
        self._history = None
        # While training runs, only a trainer's arrival changes what roles read from the summary.
        seated = (before.enrolled, before.roster) == (self.progress.enrolled, self.progress.roster)
        if not (seated and before.phase >= Phase.TRAIN and self.progress.phase <= Phase.AGGREGATE):
            self._summary = None

    def wait(self, each_phase: bool = True) -> None:
        """For a few seconds at most. An idle chain's clock stands still, so then the pending block gives the time."""
        before = self.progress
        # The last round ends without a new number.
        by_round = not each_phase and 0 < before.round < self.summary.terms.rounds and before.phase < Phase.REVIEW
        self.tasks.watch(self.id, before, ("round",) if by_round else ("phase", "round", "posted"))
        self.refresh()
        if self.progress == before:
            self.time = self.tasks.clock()

    @property
    def summary(self) -> Summary:
        self._summary = self._summary or self.tasks.summary(self.id)
        return self._summary

    @property
    def history(self) -> History:
        self._history = self._history or self._feed.read(self.tasks)
        return self._history

    @cached_property
    def policy(self) -> Policy:
        return self.connection.ledger.consortium.policy(self.summary.policy_version)

    def judged_round(self, number: int) -> Round:
        """A round whose training has closed. Acting on logs that lag behind the state would give a wrong model."""
        record, now = self.history.round(number), self.progress
        if number != now.round or now.phase > Phase.AGGREGATE:
            return record
        lacks_verdict = now.phase == Phase.AGGREGATE and now.scored != bool(record.verdict)
        if lacks_verdict or (number and list(record.updates) != seats(now.submitted)):
            raise Unavailable("The node's logs and its state disagree, as they do during a reorganisation.")
        return record

    def member(self, account: Address) -> Member:
        return self.tasks.member(self.id, account)

    def member_as(self, account: Address, role: Role) -> Member:
        member = self.member(account)
        if member.role != role:
            raise NotAllowed(
                f"{account} is no {role.words} of task {self.id}. Check `task` and `home`, or join it first."
            )
        return member


def latest_task_of(connection: Connection, account: Address) -> int | None:
    tasks = connection.ledger.tasks
    return next((task for task in range(tasks.task_count(), 0, -1) if tasks.member(task, account).role), None)


def scope_of(chain_id: int, tasks: Address, task: int) -> str:
    """Names a task among all chains' tasks."""
    return f"{chain_id}/{tasks.lower()}/{task}"
