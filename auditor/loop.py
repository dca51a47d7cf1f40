"""The auditor's part while a task runs: keeping the evidence and, if told to, deciding."""

from contextlib import suppress
from functools import cached_property

from fedledger.auditor import cases, certification
from fedledger.progress import notify
from fedledger.protocol.errors import BadBlob
from fedledger.protocol.findings import Point
from fedledger.protocol.task import Phase, Role, Standing
from fedledger.protocol.transcript import MAX_TRANSCRIPT_BYTES
from fedledger.runtime.role_loop import RoleLoop
from fedledger.storage.ipfs import MissingBlob

_FETCH_SECONDS = 2


class AuditorLoop(RoleLoop):
    """No round needs it."""

    ROLE = Role.AUDITOR
    EACH_PHASE = False

    _kept = 0

    @cached_property
    def _curve(self) -> dict[int, Point]:
        return {point.round: point for point in self.connection.home.observed(self.view.id).curve}

    def act(self) -> bool:
        self._keep_evidence()
        self._follow_quality()
        return False

    def is_done(self) -> bool:
        return self.view.progress.phase >= Phase.REVIEW

    def _keep_evidence(self) -> None:
        """In this home's own node, if it has one: a blob may have gone only to other hubs."""
        progress, store = self.view.progress, self.connection.store
        ended = progress.round + (progress.phase == Phase.REVIEW)
        if store.own and ended > self._kept and not progress.phase.ended and not store.is_single:
            limit = max(self.blobs.spec.blob_bytes, MAX_TRANSCRIPT_BYTES)
            for cid in (cid for number in range(self._kept, ended) for cid in self.view.history.round(number).blobs()):
                # What is missing now, the audit asks for again.
                with suppress(MissingBlob, BadBlob):
                    store.get(cid, limit, _FETCH_SECONDS, keep=True)
        self._kept = ended

    def _follow_quality(self) -> None:
        progress = self.view.progress
        if progress.phase == Phase.TRAIN and (finished := progress.round - 1) not in self._curve:
            self._curve[finished] = self.local_task.measure(finished, self.blobs.model(progress.model_digest))
            self.connection.home.observe(self.view.id, curve=tuple(self._curve.values()))


class DecidingAuditorLoop(AuditorLoop):
    """Also ends the review, and stays until every case has closed: certifying may itself open some."""

    def act(self) -> bool:
        super().act()
        if self._has_a_case_to_close():
            for account, ruling in cases.settle(self.view, self.keys).items():
                notify(f"{account} is {'slashed' if ruling.guilty else 'cleared'}. {ruling.reason}")
            return True
        if self.view.progress.phase == Phase.REVIEW:
            objections = certification.certify(self.view, self.keys).objections
            notify(f"Rejected: {' '.join(objections)}" if objections else "Certified.")
            return True
        return False

    def is_done(self) -> bool:
        return self.view.progress.phase.ended and not self.view.history.open_cases()

    def _has_a_case_to_close(self) -> bool:
        members = map(self.view.member, self.view.history.open_cases())
        return any(member.standing == Standing.APPEALED or self.view.time > member.case_deadline for member in members)
