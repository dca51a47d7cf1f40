"""Approving a task: appointing its verifiers, issuing its key and attaching the auditor's two sets."""

import secrets
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from fedledger.auditor import holdout
from fedledger.files import write_private
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import WHOLE, Address, Admission, Approval, Phase, Role, has_seat
from fedledger.runtime.blobs import TaskBlobs, as_tensor, seal
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.membership import participants
from fedledger.runtime.view import TaskView
from fedledger.storage.encryption import SecretKey, is_recipient


def approve(
    view: TaskView,
    keys: Keys,
    verifiers: Sequence[Address],
    data: Path,
    certification_data: Path | None,
    node: NodeConfig,
) -> list[str]:
    """Without `certification_data`, `data` is split into both sets. Returns notes on the files."""
    if view.progress.phase != Phase.PROPOSED:
        raise BadInput(f"Task {view.id} awaits no approval; its phase is {view.progress.phase.words}.")
    connection, blobs = view.connection, TaskBlobs.of(view)
    spec, verifiers = blobs.spec, verifiers or _only_possible_panel(view)
    if connection.ledger.consortium.policy().max_group_gap < WHOLE and not spec.group:
        raise BadInput(
            "The policy caps the gap between groups, and this task names no group column. Reject it, saying so."
        )
    if unusable := [
        account for account in (view.summary.owner, *verifiers) if not is_recipient(*connection.recipients(account))
    ]:
        raise BadInput(f"{unusable[0]} has registered no usable encryption key, so it cannot take part.")

    verification, notes = holdout.read(spec, data, node, grouped=not certification_data)
    if certification_data:
        certification, more_notes = holdout.read(spec, certification_data, node)
        notes += more_notes
    else:
        verification, certification = holdout.halves(verification, spec.data.label)
    verification.require_usable(spec.data.label, "verification set")
    certification.require_usable(spec.data.label, "certification set")
    _ = LocalTask(blobs, view.summary.terms, node).learner

    sealed_set, commitment = certification.seal(keys.secret)
    write_private(connection.home.certification_file(view.id, commitment), sealed_set)
    connection.home.keep_node_config(view.id, node)
    seed = secrets.token_bytes(32)
    judges = [keys.secret.recipient, *connection.recipients(*verifiers)]
    key_holders = judges + connection.recipients(view.summary.owner)
    approval = Approval(
        sealed_key=connection.store.put(seal(blobs.label("key"), {"seed": as_tensor(seed)}, key_holders)),
        verification_set=connection.store.put(
            seal(blobs.label("verification set"), verification.rows.tensors(), judges)
        ),
        certification_set=commitment,
        task_key=SecretKey.from_seed(seed).recipient,
    )
    view.tasks.send(keys.account, "approve", view.id, list(verifiers), astuple(approval))
    return notes


def _only_possible_panel(view: TaskView) -> list[Address]:
    admitted = [
        account
        for account, record in participants(view.connection).items()
        if record.admission == Admission.ADMITTED
        and has_seat(record.roles, Role.VERIFIER)
        and account != view.summary.owner
    ]
    if len(admitted) != (needed := view.summary.terms.verifiers):
        raise BadInput(
            f"The task needs {needed} verifiers, and {len(admitted)} are admitted. "
            "Name each with --verifier, or admit more."
        )
    return admitted
