"""A task's events, folded into rounds. The roles, the audit and the dashboard all read a task through this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fedledger.protocol.errors import Unavailable
from fedledger.protocol.task import Address, Cid, Standing
from fedledger.protocol.verdict import Entry, Reason, Verdict

_ABSENT = Entry(reason=Reason.UNAVAILABLE)


@dataclass(frozen=True)
class Event:
    name: str
    args: dict[str, Any]
    block: int
    transaction: str


@dataclass(frozen=True)
class Update:
    cid: Cid
    transaction: str


@dataclass(frozen=True)
class ModelClaim:
    digest: bytes
    cid: Cid
    transaction: str


@dataclass
class Round:
    number: int
    updates: dict[int, Update] = field(default_factory=dict)
    """By trainer's seat, in seat order."""
    ballots: dict[int, Verdict] = field(default_factory=dict)
    """By verifier's seat."""
    verdict: Verdict | None = None
    verdict_transaction: str = ""
    paid_verifiers: int = 0
    posted: ModelClaim | None = None
    endorsements: dict[int, ModelClaim] = field(default_factory=dict)
    punished: list[Address] = field(default_factory=list)
    digest: bytes | None = None
    """The model that stood when the round ended."""
    transactions: set[str] = field(default_factory=set)
    _entries: dict[int, Entry] = field(default_factory=dict)

    def entries(self) -> dict[int, Entry]:
        """The agreed entry for each trainer's seat; none in a round that reached no verdict."""
        if self.verdict and not self._entries:
            self._entries = dict(zip(self.updates, self.verdict.entries, strict=True))
        return self._entries

    def opened(self) -> list[int]:
        """The seats whose updates the verifiers could fetch and open."""
        unopened = (Reason.UNAVAILABLE, Reason.MALFORMED)
        return [seat for seat, entry in self.entries().items() if entry.reason not in unopened]


@dataclass
class History:
    rounds: dict[int, Round] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    @classmethod
    def of(cls, events: Iterable[Event]) -> "History":
        history = cls()
        for event in events:
            history.add(event)
        return history

    def round(self, number: int) -> Round:
        return self.rounds.get(number) or Round(number)

    def model_before(self, number: int) -> bytes | None:
        """The digest of the model from which a round started. Round 0 started from none."""
        return self.round(number - 1).digest

    def base_of(self, number: int) -> bytes:
        """The same, for a round that must have one."""
        if (base := self.model_before(number)) is None:
            raise Unavailable("The node's logs lack the previous round, as they may during a reorganisation.")
        return base

    def past(self, seat: int, number: int) -> list[Entry]:
        """A trainer's agreed entry in each round before this one; unavailable where it has none."""
        return [self.round(earlier).entries().get(seat, _ABSENT) for earlier in range(1, number)]

    def named(self, *names: str) -> Iterator[Event]:
        return (event for event in self.events if event.name in names)

    def last(self, *names: str) -> Event | None:
        return next((event for event in reversed(self.events) if event.name in names), None)

    def open_cases(self) -> dict[Address, Standing]:
        opening = {"Punished": Standing.PUNISHED, "Appealed": Standing.APPEALED}
        latest = {event.args["account"]: event.name for event in self.named(*opening, "Cleared", "Slashed")}
        return {account: opening[name] for account, name in latest.items() if name in opening}

    def erased_updates(self, trainers: Sequence[Address]) -> set[Cid]:
        """Only what verifiers read as the sender's own: a trainer can log any CID, and must not get others' erased."""
        asked = {trainers.index(event.args["account"]) for event in self.named("ErasureRequested")}
        return {
            record.updates[seat].cid for record in self.rounds.values() for seat in record.opened() if seat in asked
        }

    def copies(self, digest: bytes) -> list[Cid]:
        """Where a model is said to be stored, the latest copy first, since it is encrypted for the latest roster."""
        claims = (event for event in reversed(self.events) if event.name in ("Posted", "Endorsed"))
        return list(dict.fromkeys(event.args["cid"] for event in claims if event.args["digest"] == digest))

    def add(self, event: Event) -> None:
        self.events.append(event)
        args = event.args
        if "round" not in args:
            return
        record = self.rounds.setdefault(args["round"], Round(args["round"]))
        record.transactions.add(event.transaction)
        match event.name:
            case "Submitted":
                update = Update(args["cid"], event.transaction)
                record.updates = dict(sorted({**record.updates, args["seat"]: update}.items()))
            case "Revealed":
                record.ballots[args["seat"]] = Verdict.from_words(args["verdict"], len(record.updates))
            case "Scored":
                record.verdict = Verdict.from_words(args["verdict"], len(record.updates))
                record.verdict_transaction, record.paid_verifiers = event.transaction, args["paid"]
            case "Posted":
                record.posted = ModelClaim(args["digest"], args["cid"], event.transaction)
            case "Endorsed":
                record.endorsements[args["seat"]] = ModelClaim(args["digest"], args["cid"], event.transaction)
            case "Punished":
                record.punished.append(args["account"])
            case "RoundEnded":
                record.digest = args["digest"]
