"""What the pages read, kept between requests so that each event is fetched once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from fedledger.auditor.web.figures import Party, date
from fedledger.contracts.binding import Contract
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


class Records:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tasks: dict[int, TaskRecords] = {}
        self._fresh: set[int] = set()
        self._feeds: dict[tuple[Address, tuple[str, ...]], EventFeed] = {}
        self._times: dict[tuple[int, str], int] = {}

    def expire(self) -> None:
        """Before each page, which then reads each task once."""
        self._fresh.clear()

    def task(self, task: int) -> TaskRecords:
        if task not in self._tasks:
            self._tasks[task] = TaskRecords(self, TaskView(self.connection, task))
        elif task not in self._fresh:
            self._tasks[task].refresh()
        self._fresh.add(task)
        return self._tasks[task]

    def tasks(self) -> Iterator[TaskRecords]:
        return map(self.task, range(1, self.connection.ledger.tasks.task_count() + 1))

    def history_of(self, contract: Contract, first_block: int, *names: str) -> History:
        return self._feeds.setdefault((contract.address, names), EventFeed(first_block, names=names)).read(contract)

    def consortium_history(self) -> History:
        return self.history_of(self.connection.ledger.consortium, self.connection.consortium.deployed_block)

    def who(self, account: Address) -> Party:
        return Party(self.connection.identity(account).name or account, f"/participant/{account}", address=account)

    def when(self, event: Event) -> str:
        if (key := (event.block, event.transaction)) not in self._times:
            self._times[key] = int(self.connection.ledger.chain.block(event.block)["timestamp"], 16)
        return date(self._times[key])


class TaskRecords:
    """A page still shows what the chain knows while a blob is unavailable, and says what it lacks."""

    def __init__(self, records: Records, view: TaskView) -> None:
        self.records, self.view, self.id = records, view, view.id
        self._failures: dict[Cid, FedledgerError] = {}
        self._reports: dict[Cid, Findings] = {}

    def refresh(self) -> None:
        self.view.refresh()
        self._failures.clear()
        vars(self).pop("model_events", None)

    @cached_property
    def blobs(self) -> TaskBlobs:
        return TaskBlobs(self.view, self.fetch)

    def fetch(self, cid: Cid, limit: int, _: float | None) -> bytes:
        """A page waits for each missing blob once."""
        if cid in self._failures:
            raise self._failures[cid]
        try:
            return self.view.connection.store.get(cid, limit, _FETCH_SECONDS)
        except FedledgerError as error:
            self._failures[cid] = error
            raise

    @property
    def spec(self) -> Spec | None:
        with suppress(FedledgerError):
            return self.blobs.spec
        return None

    @property
    def rounds(self) -> list[Round]:
        """Without round 0, which only agrees on the initial model."""
        return [record for record in self.view.history.rounds.values() if record.number]

    @property
    def ending(self) -> Event | None:
        return self.view.history.last("Certified", "Rejected", "Expired", "Cancelled")

    @property
    def report(self) -> Cid | None:
        """The one with which the task ended."""
        cid = self.ending.args.get("report", NO_CID) if self.ending else NO_CID
        return None if cid == NO_CID else Cid(cid)

    @cached_property
    def model_events(self) -> History:
        ledger, first_block = self.view.connection.ledgers.of(self.id)
        events = self.records.history_of(ledger.registry, first_block).events
        return History.of(event for event in events if event.args["task"] == self.id)

    def ballots(self, rounds: Iterable[Round]) -> dict[int, dict[int, Verdict]]:
        """By round and by verifier's seat, up to the first round whose signed messages cannot be had."""
        found = {}
        with suppress(FedledgerError):
            for record in rounds:
                found[record.number] = self.blobs.ballots(record)
        return found

    def findings(self, cid: Cid | None) -> Findings | None:
        if cid and cid not in self._reports:
            with suppress(FedledgerError):
                self._reports[cid] = self.blobs.findings_at(cid)
        return self._reports.get(cid or NO_CID)

    def lacks(self) -> list[str]:
        spec = "The task's spec is unavailable, so its purpose, columns and form cannot be shown."
        report = "The auditor's report is unavailable, so the model's results cannot be shown."
        return [spec] * (not self.spec) + [report] * bool(self.report and not self.findings(self.report))
