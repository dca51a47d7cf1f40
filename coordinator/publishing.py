"""Making a certified model public, which only its owner decides."""

from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.model_code import ModelCode
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import WrongPhase
from fedledger.protocol.task import Address, Phase, Role
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView


def publish(view: TaskView, keys: Keys) -> Address | None:
    """The decision contract's address; none for a custom model, which is anchored by its digest alone."""
    blobs = _certified(view, keys)
    registry = view.ledger.registry
    if address := registry.published(view.id):
        return address
    findings = blobs.findings()
    if not findings or not findings.code:
        return None
    return DecisionModel.deploy_certified(registry, keys.account, ModelCode.parse(*blobs.sealed_code(findings))).address


def certified_weights(view: TaskView, keys: Keys) -> Weights:
    return _certified(view, keys).model(view.progress.model_digest)


def _certified(view: TaskView, keys: Keys) -> TaskBlobs:
    view.member_as(keys.address, Role.OWNER)
    if view.progress.phase != Phase.CERTIFIED:
        rejection = view.history.last("Rejected")
        cause = (
            f"it was rejected: {rejection.args['reason']}"
            if rejection
            else f"its phase is {view.progress.phase.words}."
        )
        raise WrongPhase(f"The model of task {view.id} is not certified, so it cannot be published; {cause}")
    return TaskBlobs.of(view, keys.secret)
