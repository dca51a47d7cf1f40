"""A verifier's part in a task: judging.py takes each round to its scores, and endorsing.py on to its model."""

from functools import cached_property

from fedledger.progress import notify_round
from fedledger.protocol.aggregation import Weights, digest
from fedledger.protocol.errors import NotAllowed, Unavailable
from fedledger.protocol.history import Round
from fedledger.protocol.messages import Kind
from fedledger.protocol.task import Phase, Reason, Role, Step, has_seat
from fedledger.protocol.verdict import Verdict
from fedledger.runtime.role_loop import RoleLoop
from fedledger.verifier.attendance import Attendance
from fedledger.verifier.endorsing import Endorsing
from fedledger.verifier.judging import Judging


class VerifierLoop(RoleLoop):
    ROLE = Role.VERIFIER
    READS = tuple(Kind)

    _judging: tuple[Step, Judging] | None = None
    _endorsing: tuple[Step, Endorsing] | None = None
    _measured = 0

    @cached_property
    def _attendance(self) -> Attendance:
        return Attendance(self)

    def act(self) -> bool:
        progress, step = self.view.progress, self.view.step
        if progress.phase > Phase.REVIEW or not self._is_on_the_panel():
            return False
        if progress.phase == Phase.AGGREGATE:
            if not self._endorsing or self._endorsing[0] != step:
                self._endorsing = step, Endorsing(self, bool(self._endorsing and self._endorsing[1].owner_is_absent))
            return self._endorsing[1].act()
        if has_seat(progress.fees_due, self.seat) and self._endorse_late():
            return True
        self._measure()
        if progress.phase != Phase.TRAIN:
            return False
        if not self._judging or self._judging[0] != step:
            self._judging = step, Judging(self, self.judge, self._attendance)
        return self._judging[1].act()

    def judge(self, record: Round, slack: float) -> Verdict:
        def update(seat: int) -> Weights | Reason:
            if (
                found := self.blobs.readable_update(record, seat, self.view.progress.model_digest)
            ) is Reason.UNAVAILABLE:
                raise Unavailable("An update that was fetched for this round can no longer be had.")
            return found

        return self.local_task.verdict(self.view.history, record, map(update, record.updates), slack)

    def _is_on_the_panel(self) -> bool:
        if has_seat(self.view.progress.panel, self.seat):
            return True
        if not any(event.args["account"] == self.keys.address for event in self.view.history.named("Joined")):
            raise NotAllowed(
                f"This verifier has not accepted its appointment to task {self.view.id}. Run `verifier join`."
            )
        return False

    def _endorse_late(self) -> bool:
        """Its signature was not among those that were sent, so its fee waits for it."""
        progress = self.view.progress
        number = progress.round - (progress.phase == Phase.TRAIN)
        own = self._endorsing[1].digest if self._endorsing and self._endorsing[0].round == number else None
        history = self.view.history
        if (
            own or digest(self.blobs.next_model(history.round(number), history.base_of(number)))
        ) != progress.model_digest:
            return False
        self.send(self.view.tasks.endorse(self.view.id, progress.model_digest))
        return True

    def _measure(self) -> None:
        progress = self.view.progress
        finished = progress.round - (progress.phase == Phase.TRAIN)
        if progress.phase in (Phase.TRAIN, Phase.REVIEW) and finished > self._measured:
            self._measured = finished
            point = self.local_task.measure(finished, self.blobs.model(progress.model_digest))
            notify_round(finished, f"quality {point.quality:.3f}, and {point.robustness:.3f} under attack")
