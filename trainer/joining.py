"""Trying a file against a task, opting in, and proving later which file it was."""

import hashlib
from pathlib import Path

from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.contracts.money import provide
from fedledger.files import file_hash, write_private
from fedledger.protocol.errors import BadFile, FedledgerError, NotAllowed
from fedledger.protocol.schema import Schema
from fedledger.protocol.task import NO_DIGEST, Address, Phase, data_commitment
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
    return _tried(view, node, data)[0]


def join(view: TaskView, keys: Keys, node: NodeConfig, data: Rows | None) -> Site:
    """Pays the stake once. Joining again returns after leaving or, until training starts, changes the file."""
    home, member = view.connection.home, view.member(keys.address)
    budget.require_consent(view, node)
    site, node, rows = _tried(view, node, data)
    if rows:  # a restart, and an auditor's check, need a file; named by its content, it replaces no other
        node = node.model_copy(
            update={"data": home.task_directory(view.id) / f"rows-{str(node.data_hash)[:16]}.parquet"}
        )
    commitment = commitment_to(view, keys, node)
    if (
        member.staked
        and view.progress.phase != Phase.ENROLLING
        and commitment != commitment_on_chain(view, keys.address)
    ):
        raise NotAllowed(f"Task {view.id} has started training, so this trainer's file can no longer be changed.")
    if rows and node.data:
        write_private(node.data, rows)
    before = home.node_config(view.id)
    if home.sent_updates(view.id):  # a row that has trained cannot be kept back, nor the other way round
        node = node.model_copy(update={"kept_share": before.kept_share})
    home.keep_node_config(view.id, node)
    try:
        value = provide(view.ledger, keys.account, 0 if member.staked else view.summary.terms.trainer_stake)
        view.tasks.join(view.id, commitment, value=value).send(keys.account, PHASE_CHANGE_GAS)
    except FedledgerError:
        home.keep_node_config(view.id, before)
        raise
    return site


def committed_site(view: TaskView, keys: Keys) -> Site:
    require_unchanged_file(node := view.connection.home.node_config(view.id))
    return Site.load(LocalTask(TaskBlobs.of(view, keys.secret), view.summary.terms, node), node.data)


def commitment_to(view: TaskView, keys: Keys, node: NodeConfig) -> bytes:
    return data_commitment(keys.data_salt(view.scope), bytes.fromhex(node.data_hash)) if node.data_hash else NO_DIGEST


def commitment_on_chain(view: TaskView, account: Address) -> bytes:
    own = (event.args for event in view.history.named("DataCommitted") if event.args["account"] == account)
    return [NO_DIGEST, *(args["commitment"] for args in own)][-1]


def require_unchanged_file(node: NodeConfig) -> None:
    if _hash_of(node.data) != node.data_hash:
        raise BadFile(f"{node.data} has changed since this trainer joined. Restore it.")


def _tried(view: TaskView, node: NodeConfig, data: Rows | None) -> tuple[Site, NodeConfig, bytes | None]:
    """With the hash of the rows in the config and, if they are a DataFrame, their bytes as a file."""
    blobs = TaskBlobs.of(view)
    require_standard(blobs.spec.rule)
    site = Site.load(LocalTask(blobs, view.summary.terms, node), data)
    site.rehearse(view.id)
    rows = _content(data, blobs.spec.data) if data is not None and node.data is None else None
    node = node.model_copy(update={"data_hash": hashlib.sha256(rows).hexdigest() if rows else _hash_of(node.data)})
    site.notes.extend([*budget.spending(view, node.data_hash), *filter(None, [budget.objection(view, node)])])
    return site, node, rows


def _content(data: Rows, schema: Schema) -> bytes:
    return usable_rows(as_table(data), schema).to_frame().to_parquet(index=False)


def _hash_of(path: Path | None) -> str | None:
    """A loader may read a whole folder, which has no hash."""
    return file_hash(path).hex() if path and not path.is_dir() else None
