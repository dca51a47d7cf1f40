"""Ending a task's review: replay it, test its model, and certify or reject."""

from dataclasses import astuple

from eth_utils.crypto import keccak

from fedledger.auditor import assessment
from fedledger.auditor.audit import Audit, Skipped, outcome
from fedledger.auditor.sources import own_audit
from fedledger.contracts.model_code import ModelCode, Provenance
from fedledger.party.blobs import as_tensor, seal
from fedledger.party.keys import Keys
from fedledger.party.view import TaskView
from fedledger.protocol.errors import BadInput, Unavailable
from fedledger.protocol.findings import Evaluation, Findings, Point
from fedledger.protocol.task import NO_DIGEST, Phase, Standing


def certify(view: TaskView, keys: Keys) -> Findings:
    """Findings with objections mean that the task was rejected, which frees everyone's money as a certificate does."""
    if view.progress.phase != Phase.REVIEW:
        raise BadInput(f"Task {view.id} is not under review; its phase is {view.progress.phase.words}.")
    audit = own_audit(view, keys)
    checks = tuple(audit.run())
    problems = [(check, problem) for check in checks for problem in check.problems]
    if outcome(checks) == "unavailable":
        raise Unavailable(f"Task {view.id} cannot be audited yet: {problems[0][1]}")
    if outcome(checks) == "failed":
        check = next(check for check in checks if check.outcome == "failed")
        findings, code = (
            Findings(checks=checks, objections=(f"Audit check {check.number} failed: {check.problems[0]}",)),
            None,
        )
    else:
        evaluation, code, objections = _examine(audit)
        findings = Findings(checks=checks, evaluation=evaluation, objections=tuple(objections), curve=_curve(audit))
    if all(problem.kind == "wrong" for _, problem in problems):
        _sanction_verifiers(view, keys, audit)

    view.connection.home.observe(view.id, checks=checks)
    store = view.connection.store
    if findings.objections or not findings.evaluation:
        view.tasks.send(
            keys.account,
            "reject",
            view.id,
            " ".join(findings.objections)[:2000],
            store.put(findings.model_dump_json().encode()),
        )
        return findings
    if code:
        parts = {"runtime": code.runtime()} | {str(index): shard for index, shard in enumerate(code.shards)}
        tensors = {name: as_tensor(part) for name, part in parts.items()}
        sealed = store.put(seal(audit.blobs.label("code"), tensors, [view.summary.approval.task_key]))
        findings = findings.model_copy(update={"code": sealed.hex()})
    assert findings.evaluation
    code_hash, measured = (
        keccak(code.runtime()) if code else NO_DIGEST,
        astuple(assessment.measures(findings.evaluation)),
    )
    report = store.put(findings.model_dump_json().encode())
    view.tasks.send(keys.account, "certify", view.id, view.progress.model_digest, code_hash, measured, report)
    return findings


def _examine(audit: Audit) -> tuple[Evaluation | None, ModelCode | None, list[str]]:
    evidence = audit.evidence
    try:
        holdout = audit.holdout
    except Skipped:
        raise BadInput(
            f"This home has lost the certification set of task {evidence.task}. Restore it, or reject the task."
        ) from None
    if not any(record.verdict for record in evidence.history.rounds.values()):
        return None, None, ["No round reached a verdict, so nothing was trained."]
    weights = audit.blobs.model(evidence.progress.model_digest)
    function = audit.bench.learner.decision_function(weights)
    try:
        origin = Provenance(evidence.registry, evidence.task, evidence.progress.model_digest)
        code = ModelCode.encode(function, origin) if function else None
        evaluation = assessment.assess(audit.bench, weights, code, holdout)
    except BadInput as error:
        return None, None, [f"No contract can run this model. {error}"]
    if code and not assessment.computes(code, weights, audit.bench):
        return evaluation, None, ["No contract can run this model precisely enough."]
    return evaluation, code, assessment.objections(evaluation, evidence.policy)


def _curve(audit: Audit) -> tuple[Point, ...]:
    ended = (record for record in audit.evidence.history.rounds.values() if record.digest and any(record.digest))
    return tuple(audit.bench.measure(record.number, audit.blobs.model(record.digest or b"")) for record in ended)


def _sanction_verifiers(view: TaskView, keys: Keys, audit: Audit) -> None:
    for account in audit.evidence.summary.verifiers:
        member = audit.evidence.members[account]
        if member.staked and member.standing == Standing.GOOD and (ruling := audit.replay.ruling(account)).guilty:
            view.tasks.send(keys.account, "sanction", view.id, account, ruling.reason)
