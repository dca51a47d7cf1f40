"""Trying a file against a task, opting in, and proving later which file it was."""

import hashlib
from pathlib import Path

from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.files import file_hash, write_private
from fedledger.protocol.errors import BadFile, NotAllowed
from fedledger.protocol.schema import Schema
from fedledger.protocol.task import Role, data_commitment
from fedledger.rules import require_standard
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.view import TaskView
from fedledger.tables.checking import usable_rows
from fedledger.tables.reading import Rows, as_table
from fedledger.trainer import budget
from fedledger.trainer.site import Site


def check(view: TaskView, node: NodeConfig, data: Rows | None) -> Site:
    """Its notes also say what the file's privacy has cost so far."""
    blobs = TaskBlobs.of(view)
    require_standard(blobs.spec.rule)
    site = Site.load(LocalTask(blobs, view.summary.terms, node), data)
    site.rehearse(view.id)
    kept = _content(data, blobs.spec.data) if data is not None and node.data is None else None
    site.notes.extend(budget.spending(view, hashlib.sha256(kept).hexdigest() if kept else _hash_of(node.data)))
    site.notes.extend(filter(None, [budget.objection(view, node)]))
    return site


def join(view: TaskView, keys: Keys, node: NodeConfig, data: Rows | None) -> Site:
    """Pays the stake once; joining again changes the file, or returns after leaving."""
    home, member = view.connection.home, view.member(keys.address)
    budget.require_consent(view, node)
    site = check(view, node, data)
    if data is not None and node.data is None:
        node = node.model_copy(update={"data": _kept(data, TaskBlobs.of(view).spec.data, home.task_directory(view.id))})
    node = node.model_copy(update={"data_hash": _hash_of(node.data)})
    if (
        view.summary.terms.epsilon
        and member.role == Role.TRAINER
        and home.node_config(view.id).data_hash not in (None, node.data_hash)
    ):
        raise NotAllowed("The privacy budget is accounted for one file, so this task's file cannot be changed.")
    home.keep_node_config(view.id, node)
    view.tasks.join(view.id, value=0 if member.staked else view.summary.terms.trainer_stake).send(
        keys.account, PHASE_CHANGE_GAS
    )
    if node.data_hash:
        view.tasks.commit_data(
            view.id, data_commitment(keys.data_salt(view.scope), bytes.fromhex(node.data_hash))
        ).send(keys.account)
    return site


def require_committed_file(node: NodeConfig) -> None:
    if _hash_of(node.data) != node.data_hash:
        raise BadFile(f"{node.data} has changed since this trainer joined. Restore it, or run `trainer join` again.")


def _kept(data: Rows, schema: Schema, directory: Path) -> Path:
    """A restart, and an auditor's check, need a file. It is named by its content, so it replaces no other."""
    content = _content(data, schema)
    write_private(path := directory / f"rows-{hashlib.sha256(content).hexdigest()[:16]}.parquet", content)
    return path


def _content(data: Rows, schema: Schema) -> bytes:
    return usable_rows(as_table(data), schema).to_frame().to_parquet(index=False)


def _hash_of(path: Path | None) -> str | None:
    """A loader may read a whole folder, which has no hash."""
    return file_hash(path).hex() if path and not path.is_dir() else None
