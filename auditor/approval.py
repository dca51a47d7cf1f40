"""Approving a task: appointing its verifiers, issuing its key and attaching the auditor's two sets."""

import hashlib
import secrets
from collections.abc import Sequence

import numpy as np

from fedledger.auditor import holdout
from fedledger.auditor.holdout import Holdout
from fedledger.files import write_private
from fedledger.participant.membership import admitted_as
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadBlob, BadKey, BadOption, NotAllowed, WrongPhase
from fedledger.protocol.spec import Spec
from fedledger.protocol.task import GAPS, Address, Approval, Cid, Phase, Role
from fedledger.protocol.units import WHOLE
from fedledger.rules import require_standard
from fedledger.runtime.blobs import TaskBlobs, as_tensor, seal_with_spare
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.lineage import predecessors
from fedledger.runtime.local_task import LocalTask
from fedledger.runtime.view import TaskView
from fedledger.storage.encryption import SecretKey, encrypt, is_recipient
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
    policy = connection.ledger.consortium.policy_in_force()
    gaps = GAPS if len(spec.data.label.classes) == 2 else GAPS[:1]
    if any(getattr(policy, name) < WHOLE for name in gaps) and not spec.group:
        raise NotAllowed(
            "The policy caps the gap between groups, and this task names no group column. Reject it, saying so."
        )
    if unusable := [
        account for account in (view.summary.owner, *verifiers) if not is_recipient(*connection.recipients(account))
    ]:
        raise BadKey(f"{unusable[0]} has registered no usable encryption key, so it cannot take part.")

    verification, certification, notes = _sets(view, keys, spec, data, certification_data, node)
    _ = LocalTask(blobs, view.summary.terms, node).learner

    plain_set = certification.plain()
    commitment = hashlib.sha256(plain_set).digest()
    write_private(connection.home.certification_file(view.id, commitment), encrypt(plain_set, [keys.secret.recipient]))
    connection.home.keep_node_config(view.id, node)
    seed = secrets.token_bytes(32)
    auditors = [keys.secret.recipient, *connection.recipients(*_other_auditors(view))]
    judges = auditors + connection.recipients(*verifiers)

    def stored(kind: str, tensors: Weights, readers: list[str]) -> Cid:
        return connection.store.put(seal_with_spare(blobs.label(kind), tensors, readers))

    approval = Approval(
        sealed_key=stored("key", {"seed": as_tensor(seed)}, judges + connection.recipients(view.summary.owner)),
        verification_set=stored("verification set", verification.rows.tensors(), judges),
        certification_set=commitment,
        task_key=SecretKey.from_seed(seed).recipient,
        certification_copy=stored("certification set", {"set": as_tensor(plain_set)}, auditors),
    )
    view.tasks.approve(view.id, list(verifiers), approval).send(keys.account)
    if unaccepted := set(verifiers) - set(_accepted_verifiers(view)):
        notes.append(f"The owner has yet to accept {len(unaccepted)} of the verifiers, with `coordinator accept`.")
    return notes


def _sets(
    view: TaskView, keys: Keys, spec: Spec, data: Rows, certification_data: Rows | None, node: NodeConfig
) -> tuple[Holdout, Holdout, list[str]]:
    verification, notes = holdout.read(spec, data, node, grouped=certification_data is None)
    seen = _earlier_verification_rows(view, keys)
    if certification_data is None:
        verification, certification = holdout.halves(verification, spec.data.label, holdout.among(verification, seen))
    else:
        certification, more_notes = holdout.read(spec, certification_data, node)
        notes += more_notes
        if (is_seen := holdout.among(certification, seen)).any():
            notes.append(
                f"{is_seen.sum()} rows helped to train the model that this task starts from, and do not certify it."
            )
            certification = certification.take(np.flatnonzero(~is_seen))
    verification.require_usable(spec.data.label, "verification set")
    certification.require_usable(
        spec.data.label, "certification set" + " without the earlier tasks' verification rows" * bool(seen)
    )
    return verification, certification, notes


def _earlier_verification_rows(view: TaskView, keys: Keys) -> list[Weights]:
    """They chose the weights of the model from which this task starts."""
    try:
        return [TaskBlobs.of(earlier, keys.secret).verification_set() for earlier in predecessors(view)]
    except BadBlob:
        raise NotAllowed(
            "This auditor cannot read an earlier task's verification set, and so cannot keep its rows out of the "
            "certification set. Have that task handed over first."
        ) from None


def _other_auditors(view: TaskView) -> list[Address]:
    """They could take the task over if this one's key were lost. One that may also train or verify gets no key."""
    consortium, accounts = view.ledger.consortium, admitted_as(view.connection, Role.AUDITOR)
    return [a for a in accounts if view.connection.identity(a).roles == 1 << Role.AUDITOR and consortium.is_auditor(a)]


def _accepted_verifiers(view: TaskView) -> list[Address]:
    accepted = dict.fromkeys(event.args["account"] for event in view.history.named("Named"))
    return [account for account in accepted if view.ledger.consortium.is_admitted(account, Role.VERIFIER)]


def _only_possible_panel(view: TaskView) -> list[Address]:
    needed, admitted = view.summary.terms.verifiers, admitted_as(view.connection, Role.VERIFIER)
    for candidates in (_accepted_verifiers(view), [account for account in admitted if account != view.summary.owner]):
        if len(candidates) == needed:
            return candidates
    raise BadOption(
        f"The task needs {needed} verifiers, and {len(admitted)} are admitted. Name each with `verifiers`, "
        "or admit more."
    )
