"""Accepting an appointment as a task's verifier."""

from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.contracts.money import provide
from fedledger.protocol.task import Phase, Role
from fedledger.rules import require_standard
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.view import TaskView


def join(view: TaskView, keys: Keys, node: NodeConfig) -> None:
    """Stakes only once it is clear that this machine can do the work."""
    member, terms = view.member_as(keys.address, Role.VERIFIER), view.summary.terms
    local_task = LocalTask(TaskBlobs.of(view, keys.secret), terms, node)
    require_standard(local_task.blobs.spec.rule)
    _ = local_task.judge, local_task.blobs.task_key
    view.connection.home.keep_node_config(view.id, node)
    if not member.staked:
        view.tasks.accept(view.id, value=provide(view.ledger, keys.account, terms.verifier_stake)).send(
            keys.account, PHASE_CHANGE_GAS
        )


def is_accepted(view: TaskView, keys: Keys) -> bool:
    """By the task's owner; or else there is nothing more to wait for."""
    view.refresh()
    is_named = any(event.args["account"] == keys.address for event in view.history.named("Named"))
    return is_named or view.progress.phase != Phase.ENROLLING or keys.address not in view.summary.verifiers
