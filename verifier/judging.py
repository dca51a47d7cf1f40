"""A verifier's way from a round's updates to the transaction that records their scores.

It commits to a verdict on a list of updates, opens it once a majority has committed to the same list, and signs the
tally if that is its own verdict too. There is no leader to lose. Each step follows from the messages at hand and is
taken again when more arrive, so verifiers that have seen the same messages sign the same scores.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from fedledger.progress import notify, notify_round
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.history import Round
from fedledger.protocol.messages import Ballot, Commitment, Kind, Listing, Message, Offered
from fedledger.protocol.signatures import words
from fedledger.protocol.task import Scores, bitmap_of, has_seat, seats
from fedledger.protocol.transcript import Transcript, hash_of, verdict_of
from fedledger.protocol.verdict import SLACKS, Verdict, made_whole, matches
from fedledger.runtime.role_loop import RoleLoop
from fedledger.storage import cid as cids
from fedledger.verifier.attendance import Attendance, is_own_turn
from fedledger.verifier.holding import Holding

Pledges = dict[int, dict[Commitment, Message]]
"""By verifier's seat."""


class Judging:
    def __init__(self, loop: RoleLoop, judge: Callable[[Round, float], Verdict], attendance: Attendance) -> None:
        self._loop, self._judge, self._attendance = loop, judge, attendance
        self._holding = Holding(loop)
        self._verdicts: dict[tuple[Listing, float], Verdict] = {}
        self._own: Listing = ()
        self._witnessed: dict[Listing, int] = {}
        self._evidence: list[Message] = []
        self._doubted = False

    @property
    def _grace(self) -> float:
        return self._loop.phase_seconds / 4

    def act(self) -> bool:
        """Says whether it sent the transaction."""
        loop, pledges = self._loop, self._pledges()
        self._holding.gather(name for listing in pledges for name in listing)
        if not self._attendance.is_expected(loop.seat):
            loop.say(Kind.RECEIPT, words(0))
        if loop.stopwatch.since("round") > self._grace:
            self._unblock()
        if not (listing := self._listing(pledges)):
            return False
        self._commit(listing)
        if not self._open(listing, for_it := self._pledges()[listing]):
            return False
        transcript = self._transcript(listing, for_it)
        scores = transcript and self._sign(listing, transcript)
        return bool(scores and self._settle(scores))

    def _pledges(self) -> dict[Listing, Pledges]:
        found: dict[Listing, Pledges] = defaultdict(lambda: defaultdict(dict))
        for signed in self._loop.mailbox.read(Kind.COMMITMENT):
            pledge = Commitment.of(signed.message)
            found[pledge.listing][signed.seat].setdefault(pledge, signed.message)
        return found

    def _listing(self, pledges: dict[Listing, Pledges]) -> Listing:
        """A majority's if there is one. Otherwise its own, which grows by whatever it can fetch of the others'."""
        holding, majority = self._holding, self._loop.view.progress.majority
        agreed = (one for one, by in pledges.items() if len(by) >= majority and holding.listing_of(one) == one)
        if settled := max(agreed, key=lambda one: (len(one), one), default=()):
            return settled
        if not self._own or holding.listing_of(self._own) != self._own:
            everything = holding.listing_of(holding.held)
            return everything if self._may_close(everything) else ()
        return holding.listing_of([*self._own, *(name for listing in pledges for name in listing)])

    def _may_close(self, listing: Listing) -> bool:
        loop, holding, view = self._loop, self._holding, self._loop.view
        has_quorum = holding.has_quorum(listing)
        if has_quorum and not holding.lacks_any_awaited(listing):
            return True
        # After an outage of the trainers' own, they come back together, and the first must not shut the others out.
        is_overdue = (
            loop.stopwatch.since(has_quorum) > self._grace and loop.stopwatch.since("round") > loop.phase_seconds
        )
        last_chance = view.progress.deadline + view.summary.terms.wait_seconds * (not has_quorum)
        return bool(listing) and is_overdue and view.tasks.clock() > last_chance

    def _verdict(self, listing: Listing, slack: float = 1) -> Verdict:
        if (listing, slack) not in self._verdicts:
            if self._attendance.judging_seconds > self._grace / 4:  # trainers must not think themselves shut out
                self._loop.say(Kind.RECEIPT, words(self._holding.seats()))
            with self._attendance.judging():
                self._verdicts[listing, slack] = self._judge(self._holding.record(listing), slack)
        return self._verdicts[listing, slack]

    def _ballot(self, listing: Listing) -> Ballot:
        """The salt follows from the verdict, so that after a restart it opens what it committed to."""
        loop, verdict = self._loop, self._verdict(listing)
        salt = loop.keys.derive("ballot", loop.view.scope, loop.view.step, listing, verdict.words())
        return Ballot(salt, self._witnessed.get(listing, 0), verdict)

    def _commit(self, listing: Listing) -> None:
        if listing != self._own:
            self._loop.say(Kind.COMMITMENT, self._ballot(listing).commitment(self._loop.seat, listing).body())
            self._own = listing

    def _open(self, listing: Listing, pledges: Pledges) -> bool:
        """Once a majority has committed, and the others that are there have too, or have had their time."""
        loop = self._loop
        if listing not in self._witnessed:
            lacking = self._attendance.expected() & ~bitmap_of(pledges)
            if len(pledges) < loop.view.progress.majority:
                return False
            if lacking and loop.stopwatch.since(("commitments", listing)) < self._grace:
                return False
            self._attendance.note_absent(lacking)
            self._witnessed[listing] = bitmap_of(pledges)
        loop.say(Kind.BALLOT, self._ballot(listing).body(listing))
        return True

    def _transcript(self, listing: Listing, pledges: Pledges) -> Transcript | None:
        """A ballot counts if most saw its commitment before they opened their own, so that it cannot be a copy."""
        loop, majority = self._loop, self._loop.view.progress.majority
        opened: dict[int, tuple[Ballot, Message, Message]] = {}
        for signed in loop.mailbox.read(Kind.BALLOT):
            ballot = Ballot.of(signed.message, listing)
            if ballot and (pledge := pledges.get(signed.seat, {}).get(ballot.commitment(signed.seat, listing))):
                opened.setdefault(signed.seat, (ballot, pledge, signed.message))
        lacking = self._witnessed[listing] & self._attendance.expected() & ~bitmap_of(opened)
        counted = [s for s in opened if sum(has_seat(one.witnessed, s) for one, _, _ in opened.values()) >= majority]
        if lacking or len(counted) < majority:
            if loop.stopwatch.since(("ballots", listing)) < self._grace or len(opened) < majority:
                return None
            self._attendance.note_absent(lacking)
        # Too few may have been seen in time, if one withheld its ballot and another came back later.
        counted = counted if len(counted) >= majority else list(opened)
        updates = {name[0]: self._holding.held[name].signed.message for name in listing}
        return Transcript(
            updates, {seat: opened[seat][1] for seat in counted}, {seat: opened[seat][2] for seat in counted}
        )

    def _sign(self, listing: Listing, transcript: Transcript) -> Scores | None:
        loop, blob = self._loop, transcript.encode()
        self._evidence = [message for _, message in transcript.messages()]
        scores = transcript.scores(loop.view.progress.majority, cids.of(blob))
        if any(matches(made_whole(self._verdict(listing, slack)), verdict_of(scores)) for slack in SLACKS):
            loop.say(Kind.SCORES, hash_of(scores), blob)
            return scores
        if not self._doubted:
            self._doubted = True
            notify(
                f"Round {loop.view.progress.round}: the tally is not this verifier's verdict, so it does not sign.",
                warning=True,
            )
        return None

    def _settle(self, scores: Scores) -> bool:
        loop, its_hash = self._loop, hash_of(scores)
        signed = {
            one.seat: one.message.signature for one in loop.mailbox.read(Kind.SCORES) if one.message.body == its_hash
        }
        if len(signed) < (majority := loop.view.progress.majority) or not is_own_turn(
            loop, seats(scores.near), its_hash
        ):
            return False
        loop.send(loop.view.tasks.board.settle(loop.view.step, scores, list(signed.values())[:majority]))
        notify_round(loop.view.progress.round, f"recorded the scores {[entry.score for entry in scores.entries]}")
        return True

    def _unblock(self) -> None:
        """A round that takes long may lack something that a hub has lost, or holds back."""
        loop, held = self._loop, self._holding.held
        loop.say(Kind.RECEIPT, words(self._holding.seats()))
        if not self._own or not loop.stopwatch.every("repeat", self._grace):
            return
        updates = [held[name].signed.message for name in self._own if name in held]
        for offer in map(Offered.of, updates if len(self._pledges()) > 1 else ()):
            with suppress(FedledgerError):
                loop.connection.store.put(loop.blobs.fetch(offer.cid, loop.blobs.spec.blob_bytes, None))
        loop.mailbox.repeat([*updates, *self._evidence])
        if loop.stopwatch.since("stuck") > 2 * self._grace:
            loop.mailbox.escalate(loop.keys.account, Kind.COMMITMENT, Kind.BALLOT, Kind.SCORES)
