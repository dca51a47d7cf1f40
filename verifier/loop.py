"""A verifier's part in a round: scoring, committing, revealing, and checking the aggregate."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from fedledger.files import write_private
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, digest, is_finite, same_layout
from fedledger.protocol.errors import BadBlob, NotAllowed
from fedledger.protocol.history import Round
from fedledger.protocol.task import Cid, Phase, Role, has_seat, seats
from fedledger.protocol.verdict import Verdict
from fedledger.runtime.role_loop import RoleLoop
from fedledger.storage.ipfs import MissingBlob

_LONGEST_FETCH = 120
_LEAST_FETCH = 2
_LONGEST_STANDBY = 30


class VerifierLoop(RoleLoop):
    ROLE = Role.VERIFIER

    _standing_by: tuple[int, float] = (-1, 0)
    _measured = 0
    _computed: tuple[tuple[bytes, str], Weights] | None = None

    def act(self) -> bool:
        progress = self.view.progress
        if not has_seat(progress.panel, self.seat):
            raise NotAllowed(
                f"This verifier has not accepted its appointment to task {self.view.id}. Run `verifier join`."
            )
        if progress.awaits(Phase.COMMIT, self.seat):
            verdict, salt = self._ballot()
            self.view.tasks.commit_verdict(self.keys.account, self.view.id, progress.round, verdict, salt)
        elif progress.awaits(Phase.REVEAL, self.seat):
            verdict, salt = self._ballot()
            self.view.tasks.reveal_verdict(self.keys.account, self.view.id, progress, verdict, salt)
            notify_round(progress.round, f"scored {[entry.score for entry in verdict.entries]}")
        elif progress.phase in (Phase.TRAIN, Phase.AGGREGATE) and has_seat(
            progress.panel & ~progress.attending, self.seat
        ):
            self.send(self.view.tasks.accept(self.view.id, value=0))
            notify(f"Attending task {self.view.id} again, after a missed deadline.")
        elif progress.awaits(Phase.AGGREGATE, self.seat):
            return self._endorse()
        else:
            self._measure()
            return False
        return True

    def judge(self, record: Round) -> Verdict:
        """A third of the phase is spent at most on waiting for blobs, and then a moment on each."""
        progress = self.view.progress
        give_up = time.monotonic() + min(progress.phase_seconds / 3, _LONGEST_FETCH)
        updates = (
            self.blobs.readable_update(
                record, seat, progress.model_digest, max(_LEAST_FETCH, give_up - time.monotonic())
            )
            for seat in record.updates
        )
        return self.local_task.verdict(self.view.history, record.number, updates)

    def _ballot(self) -> tuple[Verdict, bytes]:
        """From the outbox if it is there, so that a restart reveals what it committed."""
        record = self.view.judged_round(self.view.progress.round)
        outbox = self._outbox(record)
        if not outbox.exists():
            write_private(outbox, " ".join(map(hex, self.judge(record).words())))
        words = [int(word, 16) for word in outbox.read_text().split()]
        return Verdict.from_words(words, len(record.updates)), self.keys.derive(
            "ballot", self.view.scope, record.number, words
        )

    def _outbox(self, record: Round) -> Path:
        inputs = hashlib.sha256(
            self.view.progress.model_digest + b"".join(update.cid for update in record.updates.values())
        )
        return self.directory / "verdicts" / f"{record.number}-{inputs.hexdigest()}"

    def _endorse(self) -> bool:
        progress = self.view.progress
        if not progress.posted and self.view.time <= progress.owners_deadline:
            self._aggregate()  # while the owner does the same
            return False
        record, model = self.view.judged_round(progress.round), self._aggregate()
        if model is None:
            return False
        self.blobs.remember(model, its_digest := digest(model))
        claims = [claim for claim in (record.posted, *record.endorsements.values()) if claim]
        if all(claim.digest == its_digest for claim in claims) and self._may_stand_by():
            return False
        copy = next(
            (claim.cid for claim in claims if claim.digest == its_digest and self._is_copy(claim.cid, its_digest)), None
        )
        self.send(self.view.tasks.endorse(self.view.id, progress.round, its_digest, copy or self.store_model(model)))
        deed = "endorsed" if copy else "stood in for the owner with"
        notify_round(progress.round, f"{deed} model {its_digest.hex()[:12]}")
        return True

    def _aggregate(self) -> Weights | None:
        progress = self.view.progress
        if progress.round == 0:
            return self._initial_model()
        record = self.view.judged_round(progress.round)
        inputs = progress.model_digest, record.verdict_transaction
        if not self._computed or self._computed[0] != inputs:
            self._computed = inputs, self.blobs.next_model(record, progress.model_digest)
        return self._computed[1]

    def _initial_model(self) -> Weights | None:
        """The one that the task names, built here or else posted by the owner."""
        wanted, own = bytes.fromhex(self.blobs.spec.initial_model or ""), self.local_task.learner.untrained
        if digest(own) == wanted:
            return own
        with suppress(MissingBlob, BadBlob):
            if same_layout(own, posted := self.blobs.model(wanted)) and is_finite(posted):
                return posted
        return None

    def _may_stand_by(self) -> bool:
        """A majority is enough, so the rest save their gas unless it is slow to come. The duty rotates."""
        progress = self.view.progress
        attending = seats(progress.attending)
        if self._standing_by[0] != progress.round:
            self._standing_by = progress.round, time.monotonic()
        is_on_duty = (attending.index(self.seat) + progress.round) % len(attending) < progress.majority
        return not is_on_duty and time.monotonic() - self._standing_by[1] < min(
            progress.phase_seconds / 10, _LONGEST_STANDBY
        )

    def _is_copy(self, cid: Cid, its_digest: bytes) -> bool:
        try:
            self.blobs.model_copy(cid, its_digest, seconds=min(self.view.progress.phase_seconds / 4, _LONGEST_STANDBY))
        except (BadBlob, MissingBlob):
            return False
        return True

    def _measure(self) -> None:
        progress = self.view.progress
        finished = progress.round - (progress.phase == Phase.TRAIN)
        if progress.phase in (Phase.TRAIN, Phase.REVIEW) and finished > self._measured:
            self._measured = finished
            point = self.local_task.measure(finished, self.blobs.model(progress.model_digest))
            notify_round(finished, f"quality {point.quality:.3f}, and {point.robustness:.3f} under attack")
