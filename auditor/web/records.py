"""What the pages read, kept between requests so that each event is fetched once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fedledger.auditor.web.figures import Link
from fedledger.contracts.feed import EventFeed
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.findings import Findings
from fedledger.protocol.history import Event, History, Round
from fedledger.protocol.spec import Spec
from fedledger.protocol.task import NO_CID, Address, Cid
from fedledger.protocol.verdict import Verdict
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.view import TaskView

_FETCH_SECONDS = 2


@dataclass
class TaskRecords:
    view: TaskView

    @cached_property
    def blobs(self) -> TaskBlobs:
        return TaskBlobs(self.view, lambda cid, limit, _: self.view.connection.store.get(cid, limit, _FETCH_SECONDS))

    @property
    def spec(self) -> Spec | None:
        """A page still shows what the chain knows while a blob is unavailable."""
        with suppress(FedledgerError):
            return self.blobs.spec
        return None

    @property
    def ending(self) -> Event | None:
        return self.view.history.last("Certified", "Rejected")

    def ballots(self, rounds: list[Round]) -> dict[int, dict[int, Verdict]]:
        """By round and by verifier's seat, up to the first round whose signed messages cannot be had."""
        found = {}
        with suppress(FedledgerError):
            for record in rounds:
                found[record.number] = self.blobs.ballots(record)
        return found

    def findings(self, cid: Cid | None = None) -> Findings | None:
        """By default, those with which the task ended."""
        cid = cid or (self.ending.args["report"] if self.ending else NO_CID)
        with suppress(FedledgerError):
            return None if cid == NO_CID else self.blobs.findings_at(cid)
        return None


class Records:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tasks: dict[int, TaskRecords] = {}
        self._consortium = EventFeed(connection.consortium.deployed_block)
        self._registries: dict[Address, EventFeed] = {}

    def task(self, task: int) -> TaskRecords:
        if task in self._tasks:
            self._tasks[task].view.refresh()
        else:
            self._tasks[task] = TaskRecords(TaskView(self.connection, task))
        return self._tasks[task]

    def tasks(self) -> Iterator[TaskRecords]:
        return map(self.task, range(1, self.connection.ledger.tasks.task_count() + 1))

    def consortium_history(self) -> History:
        return self._consortium.read(self.connection.ledger.consortium)

    def model_events(self, task: int) -> list[Event]:
        ledger, first_block = self.connection.ledgers.of(task)
        feed = self._registries.setdefault(ledger.registry.address, EventFeed(first_block))
        return [event for event in feed.read(ledger.registry).events if event.args["task"] == task]

    def who(self, account: Address) -> Link:
        return Link(self.connection.identity(account).name or account, f"/participant/{account}")
