"""Approving a task: appointing its verifiers, issuing its key and attaching the auditor's two sets."""

import secrets
from collections.abc import Sequence

from fedledger.auditor import holdout
from fedledger.files import write_private
from fedledger.participant.membership import participants
from fedledger.protocol.errors import BadKey, BadOption, NotAllowed, WrongPhase
from fedledger.protocol.task import Address, Admission, Approval, Phase, Role, has_seat
from fedledger.protocol.units import WHOLE
from fedledger.rules import require_standard
from fedledger.runtime.blobs import TaskBlobs, as_tensor, seal
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.view import TaskView
from fedledger.storage.encryption import SecretKey, is_recipient
from fedledger.tables.reading import Rows


def approve(
    view: TaskView,
    keys: Keys,
    verifiers: Sequence[Address],
    data: Rows,
    certification_data: Rows | None,
    node: NodeConfig,
) -> list[str]:
    """Without `certification_data`, `data` is split into both sets. Returns notes on the files."""
    if view.progress.phase != Phase.PROPOSED:
        raise WrongPhase(f"Task {view.id} awaits no approval; its phase is {view.progress.phase.words}.")
    connection, blobs = view.connection, TaskBlobs.of(view)
    spec, verifiers = blobs.spec, verifiers or _only_possible_panel(view)
    require_standard(spec.rule)
    if connection.ledger.consortium.policy_in_force().max_group_gap < WHOLE and not spec.group:
        raise NotAllowed(
            "The policy caps the gap between groups, and this task names no group column. Reject it, saying so."
        )
    if unusable := [
        account for account in (view.summary.owner, *verifiers) if not is_recipient(*connection.recipients(account))
    ]:
        raise BadKey(f"{unusable[0]} has registered no usable encryption key, so it cannot take part.")

    verification, notes = holdout.read(spec, data, node, grouped=certification_data is None)
    if certification_data is not None:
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
    view.tasks.approve(view.id, list(verifiers), approval).send(keys.account)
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
        raise BadOption(
            f"The task needs {needed} verifiers, and {len(admitted)} are admitted. "
            "Name each with `verifiers`, or admit more."
        )
    return admitted
