"""Ending a task's review: replay it, test its model, and certify or reject."""

from eth_utils.crypto import keccak

from fedledger.auditor import assessment
from fedledger.auditor.audit import Audit, Skipped
from fedledger.auditor.sources import own_audit
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.protocol.errors import BadFile, BadInput, CheckFailed, Unavailable, WrongPhase
from fedledger.protocol.findings import Findings, Point
from fedledger.protocol.task import NO_DIGEST, Phase, Standing
from fedledger.runtime.blobs import MODEL, as_tensor, seal
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView, has_earned_model

_REASON_LENGTH = 2000


def certify(view: TaskView, keys: Keys) -> Findings:
    """Findings with objections mean that the task was rejected, which frees everyone's money as a certificate does."""
    if view.progress.phase != Phase.REVIEW:
        raise WrongPhase(f"Task {view.id} is not under review; its phase is {view.progress.phase.words}.")
    begun, audit = view.now(), own_audit(view, keys)
    checks = tuple(audit.run())
    view.connection.home.observe(view.id, checks=checks, checked_at=begun)
    # A rejection is final, and a missing or damaged blob may be this machine's own fault.
    for problem in (problem for check in checks for problem in check.problems if problem.kind != "wrong"):
        raise (CheckFailed if problem.kind == "tampered" else Unavailable)(
            f"Task {view.id} cannot be audited yet: {problem}"
        )

    if failed := next((check for check in checks if check.outcome == "failed"), None):
        findings, code = Findings(objections=(f"Audit check {failed.number} failed: {failed.problems[0]}",)), None
    else:
        findings, code = _examine(audit)
    findings = findings.model_copy(update={"checks": checks})
    _sanction_verifiers(view, keys, audit)
    if findings.evaluation and not findings.objections:
        _issue_certificate(view, keys, audit, findings, code)
    else:
        report = view.connection.store.put(findings.model_dump_json().encode())
        view.tasks.reject(view.id, " ".join(findings.objections)[:_REASON_LENGTH], report).send(keys.account)
    return findings


def _issue_certificate(view: TaskView, keys: Keys, audit: Audit, findings: Findings, code: ModelCode | None) -> None:
    assert findings.evaluation
    store, measured = view.connection.store, assessment.measures(findings.evaluation)
    earners = [trainer for trainer in view.summary.trainers if has_earned_model(view, trainer)]
    readers = [view.summary.approval.task_key, *view.connection.recipients(*earners)]
    if code:
        parts = {"runtime": code.runtime()} | {str(index): shard for index, shard in enumerate(code.shards)}
        field, blob = "code", seal(audit.blobs.label("code"), {n: as_tensor(p) for n, p in parts.items()}, readers)
    else:
        field, blob = "weights", seal(MODEL, audit.blobs.model(view.progress.model_digest), readers)
    findings = findings.model_copy(update={field: store.put(blob).hex()})
    code_hash, report = keccak(code.runtime()) if code else NO_DIGEST, store.put(findings.model_dump_json().encode())
    view.tasks.certify(view.id, view.progress.model_digest, code_hash, measured, report).send(keys.account)


def _examine(audit: Audit) -> tuple[Findings, ModelCode | None]:
    evidence = audit.evidence
    try:
        holdout = audit.holdout
    except Skipped:
        raise BadFile(
            f"This home has lost the certification set of task {evidence.task}. Restore it, or reject the task."
        ) from None
    if evidence.progress.model_digest == evidence.history.round(0).digest or not evidence.progress.trained:
        return Findings(objections=("No round changed the model, so nothing was trained.",)), None
    weights = audit.blobs.model(evidence.progress.model_digest)
    calibration = assessment.calibration_of(audit.local_task, weights)
    try:
        origin = Provenance(evidence.registry, evidence.task, evidence.progress.model_digest)
        code = assessment.code_of(audit.local_task, weights, calibration, origin)
        evaluation = assessment.assess(audit.local_task, weights, calibration, code, holdout)
    except BadInput as error:
        return Findings(objections=(f"No contract can run this model. {error}",)), None
    objections = assessment.objections(evaluation, evidence.policy)
    if code and not assessment.computes(code, weights, calibration, audit.local_task):
        objections.append("No contract can run this model precisely enough.")
    findings = Findings(
        evaluation=evaluation, objections=tuple(objections), curve=_curve(audit), calibration=calibration
    )
    return findings, code


def _curve(audit: Audit) -> tuple[Point, ...]:
    ended = (record for record in audit.evidence.history.rounds.values() if record.digest and any(record.digest))
    return tuple(audit.local_task.measure(record.number, audit.blobs.model(record.digest or b"")) for record in ended)


def _sanction_verifiers(view: TaskView, keys: Keys, audit: Audit) -> None:
    for account in audit.evidence.summary.verifiers:
        member = audit.evidence.members[account]
        if member.staked and member.standing == Standing.GOOD and (ruling := audit.replay.ruling(account)).guilty:
            view.tasks.sanction(view.id, account, ruling.reason).send(keys.account)
