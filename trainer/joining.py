"""Trying a file against a task, opting in, and proving later which file it was."""

from dataclasses import dataclass
from pathlib import Path

from fedledger.files import file_hash
from fedledger.models.families import load_rows
from fedledger.models.training import train
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Role, data_commitment
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.view import TaskView
from fedledger.tables.encoding import Dataset
from fedledger.trainer import client_app


@dataclass(frozen=True)
class Site:
    """A trainer's means to train: its rows, unless its own ClientApp loads them, and its training rule."""

    rows: Dataset | None
    notes: list[str]
    training: client_app.Training


def prepare(local_task: LocalTask) -> Site:
    """Raises whatever would stop this trainer later, so that it shows before any stake is paid."""
    node, terms, learner = local_task.node, local_task.terms, local_task.learner
    if node.client_app:
        if terms.epsilon:
            raise BadInput(
                "This task demands differential privacy, and nothing would add the noise in your own "
                "ClientApp. Use --data."
            )
        client_app.users_own(node)
        return Site(None, [], train)
    if node.data is None:
        raise BadInput("Name this trainer's file with --data.")
    rows, notes = load_rows(local_task.blobs.spec, node.data, node.code, node.loader)
    if not terms.epsilon:
        return Site(rows, notes, train)
    from fedledger.models.privacy import PrivateTraining  # Opacus takes seconds to import

    return Site(
        rows,
        notes,
        PrivateTraining(learner, len(rows), local_task.blobs.spec.recipe, terms.rounds, terms.epsilon / 1000),
    )


def check(view: TaskView, node: NodeConfig) -> Site:
    return prepare(LocalTask(TaskBlobs.of(view), view.summary.terms, node))


def join(view: TaskView, keys: Keys, node: NodeConfig) -> Site:
    """Pays the stake once; joining again changes the file, or returns after leaving."""
    home, member = view.connection.home, view.member(keys.address)
    node = node.model_copy(update={"data_hash": _hash_of(node.data)})
    if (
        view.summary.terms.epsilon
        and member.role == Role.TRAINER
        and home.node_config(view.id).data_hash not in (None, node.data_hash)
    ):
        raise BadInput("The privacy budget is accounted for one file, so this task's file cannot be changed.")
    site = check(view, node)
    home.keep_node_config(view.id, node)
    view.tasks.act(keys.account, "join", view.id, value=0 if member.staked else view.summary.terms.trainer_stake)
    if node.data_hash:
        view.tasks.send(
            keys.account, "commitData", view.id, data_commitment(data_salt(view, keys), bytes.fromhex(node.data_hash))
        )
    return site


def require_committed_file(node: NodeConfig) -> None:
    if _hash_of(node.data) != node.data_hash:
        raise BadInput(f"{node.data} has changed since this trainer joined. Restore it, or run `trainer join` again.")


def data_salt(view: TaskView, keys: Keys) -> bytes:
    return keys.derive("data", view.scope)


def _hash_of(path: Path | None) -> str | None:
    """A loader may read a whole folder, which has no hash."""
    return file_hash(path).hex() if path and not path.is_dir() else None
