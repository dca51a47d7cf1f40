"""Testing a published model on new labelled rows."""

from pathlib import Path

from fedledger.auditor import assessment, holdout
from fedledger.decisions.contract import published_model
from fedledger.models.evaluation import evaluate
from fedledger.protocol.findings import Findings
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView


def monitor(view: TaskView, keys: Keys, path: Path) -> tuple[Findings, list[str]]:
    """Records the result on the chain. Whether to suspend the model stays the auditor's decision."""
    registry, spec = view.connection.ledger.registry, TaskBlobs.of(view).spec
    code = published_model(registry, view.id).code
    new, notes = holdout.read(spec, path, NodeConfig())
    new.require_usable(spec.data.label, f"file {path}")
    evaluation = evaluate(new.rows.targets, code.scores(new.rows.features), spec.data.label, new.groups)
    findings = Findings(evaluation=evaluation, objections=tuple(assessment.objections(evaluation, view.policy)))
    report = view.connection.store.put(findings.model_dump_json().encode())
    registry.send(keys.account, "recordMonitoring", view.id, assessment.measures(evaluation).quality, report)
    return findings, notes
