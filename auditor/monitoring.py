"""Testing a published model on new labelled rows."""

from pathlib import Path

from fedledger.auditor import assessment, holdout
from fedledger.contracts.decision import published_model
from fedledger.learning.evaluation import evaluate
from fedledger.party.blobs import TaskBlobs
from fedledger.party.home import Local
from fedledger.party.keys import Keys
from fedledger.party.view import TaskView
from fedledger.protocol.findings import Findings


def monitor(view: TaskView, keys: Keys, path: Path) -> tuple[Findings, list[str]]:
    """Records the result on the chain. Whether to suspend the model stays the auditor's decision."""
    registry, spec = view.connection.ledger.registry, TaskBlobs.of(view).spec
    code = published_model(registry, view.id).code
    new, notes = holdout.read(spec, path, Local())
    new.require_usable(spec.data.label, f"file {path}")
    evaluation = evaluate(new.rows.targets, code.scores(new.rows.features), spec.data.label, new.groups)
    findings = Findings(evaluation=evaluation, objections=tuple(assessment.objections(evaluation, view.policy)))
    report = view.connection.store.put(findings.model_dump_json().encode())
    registry.send(keys.account, "recordMonitoring", view.id, assessment.measures(evaluation).quality, report)
    return findings, notes
