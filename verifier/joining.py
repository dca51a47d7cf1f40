"""Accepting an appointment as a task's verifier."""

from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.protocol.task import Role, has_seat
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
    if not has_seat(view.progress.attending, member.seat):
        stake = 0 if member.staked else terms.verifier_stake
        view.tasks.accept(view.id, value=stake).send(keys.account, PHASE_CHANGE_GAS)
