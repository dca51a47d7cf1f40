"""Doing the verifiers' and the owner's work again, and deciding cases by the result."""

from collections.abc import Iterator
from dataclasses import dataclass

from fedledger.auditor.evidence import Evidence
from fedledger.protocol.aggregation import Weights, digest
from fedledger.protocol.contracts1 import unread
from fedledger.protocol.errors import BadBlob
from fedledger.protocol.findings import Problem
from fedledger.protocol.history import Round
from fedledger.protocol.task import Address, Role
from fedledger.protocol.verdict import SLACKS, STRIKES_TO_FLAG, Reason, Verdict, is_far, made_whole, matches
from fedledger.runtime.local_task import LocalTask
from fedledger.storage.envelope import NewerBlob
from fedledger.storage.ipfs import Tampered

_FAR_ROUNDS_TO_SANCTION = 2
_SANCTION = "`auditor certify` sanctions the verifiers behind it and rejects the task."


@dataclass(frozen=True)
class Ruling:
    guilty: bool
    reason: str


class Replay:
    def __init__(self, evidence: Evidence, local_task: LocalTask) -> None:
        self._evidence, self._local_task = evidence, local_task
        self._verdicts: dict[tuple[int, float], Verdict] = {}
        self._digests: dict[int, bytes] = {}
        self._unreadable: set[tuple[int, int]] = set()

    def verdict(self, record: Round, slack: float = 1) -> Verdict:
        if (record.number, slack) not in self._verdicts:
            verdict = self._local_task.verdict(self._evidence.history, record, self._updates(record), slack)
            self._verdicts[record.number, slack] = verdict
        return self._verdicts[record.number, slack]

    def model_digest(self, record: Round) -> bytes:
        if record.number not in self._digests:
            base, blobs = self._evidence.history.model_before(record.number), self._local_task.blobs
            try:
                found = (
                    digest(blobs.next_model(record, base)) if base else bytes.fromhex(blobs.spec.initial_model or "")
                )
            except Tampered, NewerBlob:
                raise
            except BadBlob:
                found = b""  # a score went to something that is no update, so no model is right
            self._digests[record.number] = found
        return self._digests[record.number]

    def aggregate_problems(self, record: Round) -> Iterator[Problem]:
        endorsers = [seat for seat, claim in record.endorsements.items() if claim.digest == record.digest]
        if len(endorsers) >= self._evidence.progress.majority and record.digest != self.model_digest(record):
            cause = "The endorsed model is not the aggregate of the round's updates."
            yield Problem(
                kind="wrong", cause=cause, remedy=_SANCTION, round=record.number, party=self._verifiers(endorsers)
            )

    def score_problems(self, record: Round) -> Iterator[Problem]:
        agreed = record.verdict
        if agreed and not any(self._matches(self.verdict(record, slack), agreed) for slack in SLACKS):
            own = self.verdict(record)
            cause = f"The agreed scores and reasons are not the replay's: {_brief(agreed)} against {_brief(own)}."
            behind = [
                seat
                for seat, ballot in self._local_task.blobs.ballots(record).items()
                if not self._matches(own, ballot)
            ]
            yield Problem(
                kind="wrong", cause=cause, remedy=_SANCTION, round=record.number, party=self._verifiers(behind)
            )

    def ruling(self, account: Address) -> Ruling:
        """Guilty only if the replay finds the same, so a near miss never costs a stake."""
        member, rounds = self._evidence.members[account], self._evidence.history.rounds.values()
        if member.role == Role.VERIFIER:
            return self._on_verifier(member.seat)
        if member.role == Role.OWNER:
            wrong = [
                r.number
                for r in rounds
                if r.posted and account in r.punished and r.posted.digest != self.model_digest(r)
            ]
            return Ruling(
                bool(wrong), f"It posted a wrong model in round {wrong[0]}." if wrong else "It posted no wrong model."
            )
        judged = [
            r for r in rounds if member.seat in r.entries() and r.entries()[member.seat].reason != Reason.UNAVAILABLE
        ]
        reasons = [
            self.verdict(r).entries[list(r.updates).index(member.seat)].reason for r in judged[-STRIKES_TO_FLAG:]
        ]
        if reasons and (judged[-1].number, member.seat) in self._unreadable:
            return Ruling(False, "The replay cannot read its update either, but that need not be its doing.")
        if reasons and reasons[-1] > Reason.HARMFUL:
            return Ruling(
                True, f"The replay also finds its update of round {judged[-1].number} {Reason(reasons[-1]).words}."
            )
        if reasons == [Reason.HARMFUL] * STRIKES_TO_FLAG:
            return Ruling(True, f"The replay also finds its last {STRIKES_TO_FLAG} updates harmful.")
        return Ruling(False, "The replay does not flag its updates.")

    def _on_verifier(self, seat: int) -> Ruling:
        departures = []
        for record in self._evidence.history.rounds.values():
            if (claim := record.endorsements.get(seat)) and claim.digest == record.digest != self.model_digest(record):
                return Ruling(True, f"It endorsed a wrong model in round {record.number}, which stood.")
            if record.verdict and (ballot := self._local_task.blobs.ballots(record).get(seat)):
                # Under version 1 of the contracts, one that could not fetch an update judged another set.
                if self._evidence.version == 1 and unread(ballot) != unread(record.verdict):
                    continue
                is_off = not any(self._matches(self.verdict(record, slack), ballot) for slack in SLACKS)
                prevailed = self._matches(ballot, record.verdict)
                if is_off and (prevailed or is_far(ballot, self.verdict(record))):
                    departures.append(record.number)
        if len(departures) >= _FAR_ROUNDS_TO_SANCTION:
            return Ruling(
                True,
                f"Its scores depart from the replay's in {len(departures)} rounds, first in round {departures[0]}.",
            )
        return Ruling(False, "Its scores agree with the replay's.")

    def _updates(self, record: Round) -> Iterator[Weights | Reason]:
        base = self._evidence.history.model_before(record.number) or b""
        for seat, entry in record.entries().items():
            if entry.reason == Reason.UNAVAILABLE and self._evidence.version == 1:
                yield Reason.UNAVAILABLE
                continue
            try:
                yield self._local_task.blobs.update(record, seat, base)
            except BadBlob as error:
                is_ours = isinstance(error, Tampered | NewerBlob)
                if is_ours and entry.reason != Reason.MALFORMED:
                    raise
                self._unreadable |= {(record.number, seat)} if is_ours else set()
                yield Reason.MALFORMED

    def _matches(self, one: Verdict, other: Verdict) -> bool:
        return matches(one, other) if self._evidence.version == 1 else matches(made_whole(one), made_whole(other))

    def _verifiers(self, seats: list[int]) -> str:
        return "; ".join(self._evidence.party(self._evidence.summary.verifiers[seat]) for seat in sorted(seats))


def _brief(verdict: Verdict) -> str:
    return "[" + ", ".join(entry.explanation if entry.reason else str(entry.score) for entry in verdict.entries) + "]"
