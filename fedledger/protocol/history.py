"""A task's events, folded into rounds. The roles, the audit and the dashboard all read a task through this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fedledger.protocol import contracts1
from fedledger.protocol.errors import Unavailable
from fedledger.protocol.task import Address, Cid, Scores, Standing, seats
from fedledger.protocol.transcript import verdict_of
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
    size: int | None = None
    """As its trainer signed it, where that is known."""


@dataclass(frozen=True)
class ModelClaim:
    digest: bytes
    cid: Cid
    transaction: str


@dataclass(kw_only=True)
class _Events:
    events: list[Event] = field(default_factory=list)

    def named(self, *names: str) -> Iterator[Event]:
        return (event for event in self.events if event.name in names)

    def last(self, *names: str) -> Event | None:
        return next((event for event in reversed(self.events) if event.name in names), None)


@dataclass
class Round(_Events):
    number: int
    updates: dict[int, Update] = field(default_factory=dict)
    """By trainer's seat, in seat order."""
    ballots: dict[int, Verdict] = field(default_factory=dict)
    """By verifier's seat. Only version 1 of the contracts logged them; `TaskBlobs.ballots` reads the others."""
    scores: Scores | None = None
    verdict: Verdict | None = None
    verdict_transaction: str = ""
    near: int = 0
    """The verifiers whose ballots lay near the verdict. They are paid once they endorse the model."""
    paid_verifiers: int = 0
    missed: int = 0
    """The trainers that were waited for in vain."""
    posted: ModelClaim | None = None
    """The owner's. From version 2 of the contracts on, only a wrong one is logged."""
    endorsements: dict[int, ModelClaim] = field(default_factory=dict)
    punished: list[Address] = field(default_factory=list)
    digest: bytes | None = None
    """The model that stood when the round ended."""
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

    def add_update(self, seat: int, cid: Cid, transaction: str) -> None:
        self.updates = dict(sorted({**self.updates, seat: Update(cid, transaction)}.items()))

    def add_claim(self, verifier: int | None, digest: bytes, cid: Cid, transaction: str) -> None:
        if verifier is None:
            self.posted = ModelClaim(digest, cid, transaction)
        else:
            self.endorsements[verifier] = ModelClaim(digest, cid, transaction)

    def claims(self) -> list[ModelClaim]:
        return [claim for claim in (self.posted, *self.endorsements.values()) if claim]

    def blobs(self) -> list[Cid]:
        named = [*(update.cid for update in self.updates.values()), *(claim.cid for claim in self.claims())]
        return list(dict.fromkeys(named + ([self.scores.messages] if self.scores else [])))


@dataclass
class History(_Events):
    rounds: dict[int, Round] = field(default_factory=dict)
    _cases: dict[Address, Standing] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Iterable[Event]) -> History:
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

    def auditor(self) -> Address | None:
        """The one that approved the task, or that it was handed to."""
        latest = self.last("Approved", "HandedOver")
        return latest.args["auditor"] if latest else None

    def open_cases(self) -> dict[Address, Standing]:
        return dict(self._cases)

    def erased_updates(self, trainers: Sequence[Address]) -> set[Cid]:
        """Only what verifiers read as the sender's own: a trainer can name any CID, and must not get others' erased."""
        asked = {trainers.index(event.args["account"]) for event in self.named("ErasureRequested")}
        return {
            record.updates[seat].cid for record in self.rounds.values() for seat in record.opened() if seat in asked
        }

    def copies(self, digest: bytes) -> list[Cid]:
        """Where a model is said to be stored, the latest copy first, since it has the most readers."""
        claims = (claim for record in reversed(self.rounds.values()) for claim in reversed(record.claims()))
        return list(dict.fromkeys(claim.cid for claim in claims if claim.digest == digest))

    def add(self, event: Event) -> None:
        self.events.append(event)
        args = event.args
        if event.name in ("Punished", "Appealed"):
            self._cases[args["account"]] = Standing[event.name.upper()]
        elif event.name in ("Cleared", "Slashed"):
            self._cases.pop(args["account"], None)
        if "round" not in args:
            return
        record = self.rounds.setdefault(args["round"], Round(args["round"]))
        record.events.append(event)
        match event.name:
            case "Settled":
                record.scores = scores = args["scores"]
                accused = (entry.seat for entry in scores.entries if entry.reason >= Reason.HARMFUL)
                sizes = {seat: accusation.size for seat, accusation in zip(accused, scores.accusations, strict=False)}
                record.updates = {
                    entry.seat: Update(entry.cid, event.transaction, sizes.get(entry.seat)) for entry in scores.entries
                }
                record.verdict, record.verdict_transaction = verdict_of(scores), event.transaction
                record.near = scores.near
            case "Missed":
                record.missed = args["seats"]
            case "Merged":
                for seat in seats(args["endorsers"]):
                    record.add_claim(seat, args["model"].digest, args["model"].cid, event.transaction)
            case "Overruled":
                record.add_claim(None, args["model"].digest, args["model"].cid, event.transaction)
            case "FeesPaid":
                record.paid_verifiers |= args["seats"]
            case "Punished":
                record.punished.append(args["account"])
            case "RoundEnded":
                record.digest = args["digest"]
            case _:
                contracts1.fold(record, event)
