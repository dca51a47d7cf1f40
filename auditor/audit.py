"""The audit, as numbered checks. It does no I/O but through the `fetch` that it is given."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from fedledger.auditor import inventory, public_checks, signed_checks
from fedledger.auditor.evidence import Evidence
from fedledger.decisions.model_code import ModelCode, Provenance, departures
from fedledger.progress import with_progress
from fedledger.protocol.errors import BadBlob
from fedledger.protocol.findings import Calibration, Check, Outcome, Problem
from fedledger.protocol.history import Round
from fedledger.runtime.blobs import Fetch, TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.storage.encryption import SecretKey
from fedledger.storage.ipfs import MissingBlob, Tampered

if TYPE_CHECKING:  # these import torch, which the public checks do without
    from fedledger.auditor.holdout import Holdout
    from fedledger.auditor.replay import Replay
    from fedledger.runtime.local_task import LocalTask

NOT_CERTIFIED = "The task has no certificate."
NOT_PUBLISHED = "No decision contract is published."
_MEASURE_TOLERANCE = 100
_MEASURES_OF_VERSION_1 = 3


class Skipped(Exception):
    """A check does not apply, or cannot be made with what is at hand."""


class Audit:
    def __init__(
        self, evidence: Evidence, fetch: Fetch, secret: SecretKey | None, node: NodeConfig, sealed_holdout: bytes | None
    ) -> None:
        """With no `secret`, only the public checks run."""
        self.evidence, self._secret, self._node, self._sealed_holdout = evidence, secret, node, sealed_holdout
        self._fetch = inventory.AuditFetch(fetch, evidence.erased_updates)
        self.blobs = TaskBlobs(evidence, self._fetch, secret)

    @cached_property
    def local_task(self) -> LocalTask:
        if not self._secret:
            raise Skipped("It needs the key of the task's auditor.")
        from fedledger.runtime.local_task import LocalTask

        return LocalTask(self.blobs, self.evidence.summary.terms, self._node)

    @cached_property
    def replay(self) -> Replay:
        local_task = self.local_task
        from fedledger.auditor.replay import Replay

        return Replay(self.evidence, local_task)

    @cached_property
    def holdout(self) -> Holdout:
        if not self._secret or not self._sealed_holdout:
            raise Skipped("It needs the certification set, which only auditors can read.")
        from fedledger.auditor.holdout import Holdout

        return Holdout.open(self._sealed_holdout, self._secret, self.evidence.summary.approval.certification_set)

    def run(self) -> list[Check]:
        evidence = self.evidence
        steps: dict[str, Callable[[], Iterable[Problem]]] = {
            "The policy was kept": partial(public_checks.policy_kept, evidence),
            "Every blob matches its CID": partial(inventory.blobs_match, evidence, self.blobs, self._fetch),
            "Every agreed score is the median of the ballots": lambda: self._each_round(
                partial(signed_checks.tally_follows, evidence, self.blobs)
            ),
            "Every model was endorsed by a majority": partial(signed_checks.models_endorsed, evidence),
            "Every punishment follows from the rules": partial(public_checks.punishments_follow, evidence),
            "Every payment and slash adds up": partial(public_checks.money_adds_up, evidence),
            "Every aggregate is reproduced bit for bit": lambda: self._each_round(self.replay.aggregate_problems),
            "Every score is reproduced within tolerance": lambda: self._each_round(self.replay.score_problems),
            "The certificate's measures are reproduced": self._certificate,
            "The published code is the certified model": self._publication,
        }
        return [_run(number, title, step) for number, (title, step) in enumerate(steps.items(), 1)]

    def _each_round(self, check: Callable[[Round], Iterable[Problem]]) -> Iterator[Problem]:
        erased = self.evidence.erased_updates
        for record in with_progress(self.evidence.history.rounds.values(), "Rounds checked"):
            try:
                yield from check(record)
            except (MissingBlob, BadBlob) as error:
                yield _unreadable(error, record.number, any(update.cid in erased for update in record.updates.values()))

    def _certificate(self) -> Iterator[Problem]:
        evidence = self.evidence
        if not (certificate := evidence.history.last("Certified")):
            raise Skipped(NOT_CERTIFIED)
        local_task, holdout = self.local_task, self.holdout
        from fedledger.auditor import assessment

        weights, findings, code = self.blobs.model(evidence.progress.model_digest), self.blobs.findings(), None
        causes, calibration = [], findings.calibration if findings else None
        if calibration and not _is_near(calibration, assessment.calibration_of(local_task, weights)):
            causes.append("The certified calibration is not the one that the verification set gives.")
        if findings and findings.code:
            runtime, shards = self.blobs.sealed_code(findings)
            origin = Provenance(evidence.registry, evidence.task, evidence.progress.model_digest)
            causes += departures(runtime, shards, origin, evidence.summary.code_hash)
            if not assessment.computes(code := ModelCode.parse(runtime, shards), weights, calibration, local_task):
                causes.append("The certified code does not compute the final model.")
        elif any(evidence.summary.code_hash):
            causes.append("The certificate names code that the auditor's report does not hold.")
        found, claimed = (
            assessment.measures(assessment.assess(local_task, weights, calibration, code, holdout)),
            certificate.args["measured"],
        )
        compared = list(vars(found).items())[: _MEASURES_OF_VERSION_1 if evidence.version == 1 else None]
        if any(abs(value - vars(claimed)[name]) > _MEASURE_TOLERANCE for name, value in compared):
            causes.append(f"The certificate states {claimed}, and the certification set gives {found}.")
        party = f"auditor {certificate.args['auditor']}"
        yield from (Problem(kind="wrong", cause=cause, remedy="Revoke the model.", party=party) for cause in causes)

    def _publication(self) -> Iterator[Problem]:
        if not self.evidence.publication:
            raise Skipped(NOT_PUBLISHED)
        return public_checks.code_is_certified(self.evidence)


def outcome(checks: Iterable[Check]) -> Outcome:
    found = {check.outcome for check in checks}
    return "failed" if "failed" in found else "unavailable" if "unavailable" in found else "passed"


def _is_near(one: Calibration, other: Calibration | None) -> bool:
    ours, theirs = ([part.slope, *part.offsets, *part.thresholds] if part else [] for part in (one, other))
    return len(ours) == len(theirs) and all(
        map(partial(math.isclose, rel_tol=0.01, abs_tol=0.01), ours, theirs, strict=True)
    )


def _run(number: int, title: str, step: Callable[[], Iterable[Problem]]) -> Check:
    try:
        problems = tuple(step())
    except Skipped as skipped:
        return Check(number=number, title=title, outcome="skipped", detail=str(skipped))
    except (MissingBlob, BadBlob) as error:
        problems = (_unreadable(error),)
    kinds = {problem.kind for problem in problems}
    result: Outcome = (
        "failed" if kinds & {"wrong", "tampered"} else "unavailable" if "unavailable" in kinds else "passed"
    )
    if kinds == {"unpinned"}:
        return Check(
            number=number, title=title, outcome="skipped", detail="In part; the rest holds.", problems=problems
        )
    return Check(number=number, title=title, outcome=result, problems=problems)


def _unreadable(error: Exception, round_number: int | None = None, erased: bool = False) -> Problem:
    if isinstance(error, MissingBlob):
        cause = "It cannot be replayed, since a blob " + ("was unpinned on request." if erased else "is unavailable.")
        return Problem(
            kind="unpinned" if erased else "unavailable", cause=cause, remedy="Check 2 names it.", round=round_number
        )
    if isinstance(error, Tampered):
        return Problem(kind="tampered", cause=str(error), remedy="Check 2 names its holder.", round=round_number)
    return Problem(kind="wrong", cause=str(error), remedy="Reject the task, or revoke its model.", round=round_number)
