"""Trying a file against a task, opting in, and proving later which file it was."""

from dataclasses import dataclass
from pathlib import Path

from fedledger.files import file_hash
from fedledger.learning.encoding import Dataset
from fedledger.learning.models import load_rows
from fedledger.learning.training import train
from fedledger.party.blobs import TaskBlobs
from fedledger.party.home import Local
from fedledger.party.keys import Keys
from fedledger.party.view import TaskView
from fedledger.party.workbench import Workbench
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Role, data_commitment
from fedledger.trainer import client_app


@dataclass(frozen=True)
class Site:
    """A trainer's means to train: its rows, unless its own ClientApp loads them, and its training rule."""

    rows: Dataset | None
    notes: list[str]
    training: client_app.Training


def prepare(bench: Workbench) -> Site:
    """Raises whatever would stop this trainer later, so that it shows before any stake is paid."""
    local, terms, learner = bench.local, bench.terms, bench.learner
    if local.client_app:
        if terms.epsilon:
            raise BadInput(
                "This task demands differential privacy, and nothing would add the noise in your own "
                "ClientApp. Use --data."
            )
        client_app.users_own(local)
        return Site(None, [], train)
    if local.data is None:
        raise BadInput("Name this trainer's file with --data.")
    rows, notes = load_rows(bench.blobs.spec, local.data, local.code, local.loader)
    if not terms.epsilon:
        return Site(rows, notes, train)
    from fedledger.learning.privacy import PrivateTraining  # Opacus takes seconds to import

    return Site(
        rows, notes, PrivateTraining(learner, len(rows), bench.blobs.spec.recipe, terms.rounds, terms.epsilon / 1000)
    )


def check(view: TaskView, local: Local) -> Site:
    return prepare(Workbench(TaskBlobs.of(view), view.summary.terms, local))


def join(view: TaskView, keys: Keys, local: Local) -> Site:
    """Pays the stake once; joining again changes the file, or returns after leaving."""
    home, member = view.connection.home, view.member(keys.address)
    local = local.model_copy(update={"data_hash": _hash_of(local.data)})
    if (
        view.summary.terms.epsilon
        and member.role == Role.TRAINER
        and home.local(view.id).data_hash not in (None, local.data_hash)
    ):
        raise BadInput("The privacy budget is accounted for one file, so this task's file cannot be changed.")
    site = check(view, local)
    home.keep_local(view.id, local)
    view.tasks.act(keys.account, "join", view.id, value=0 if member.staked else view.summary.terms.trainer_stake)
    if local.data_hash:
        view.tasks.send(
            keys.account, "commitData", view.id, data_commitment(data_salt(view, keys), bytes.fromhex(local.data_hash))
        )
    return site


def require_committed_file(local: Local) -> None:
    if _hash_of(local.data) != local.data_hash:
        raise BadInput(f"{local.data} has changed since this trainer joined. Restore it, or run `trainer join` again.")


def data_salt(view: TaskView, keys: Keys) -> bytes:
    return keys.derive("data", view.scope)


def _hash_of(path: Path | None) -> str | None:
    """A loader may read a whole folder, which has no hash."""
    return file_hash(path).hex() if path and not path.is_dir() else None
