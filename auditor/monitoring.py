"""Testing a published model on new labelled rows."""

from fedledger.auditor import assessment, holdout
from fedledger.decisions.contract import published_model
from fedledger.models.evaluation import evaluate
from fedledger.protocol.findings import Findings
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView
from fedledger.tables.reading import Rows


def monitor(view: TaskView, keys: Keys, data: Rows, sheet: str | None) -> tuple[Findings, list[str]]:
    """Records the result on the chain. Whether to suspend the model stays the auditor's decision."""
    registry, spec = view.ledger.registry, TaskBlobs.of(view).spec
    code = published_model(registry, view.id).code
    new, notes = holdout.read(spec, data, NodeConfig(sheet=sheet))
    new.require_usable(spec.data.label, "table of new rows")
    evaluation = evaluate(
        new.rows.targets, code.scores(new.rows.features), spec.data.label, new.groups, code.thresholds
    )
    findings = Findings(evaluation=evaluation, objections=tuple(assessment.objections(evaluation, view.policy)))
    report = view.connection.store.put(findings.model_dump_json().encode())
    registry.record_monitoring(view.id, assessment.measures(evaluation).quality, report).send(keys.account)
    return findings, notes
