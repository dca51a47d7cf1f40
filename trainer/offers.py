"""What a trainer reads before it opts in."""

from dataclasses import dataclass

from fedledger.models.families import family_of
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.spec import Spec
from fedledger.protocol.task import Phase
from fedledger.protocol.units import Currency
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.lineage import privacy_of
from fedledger.runtime.view import TaskView


@dataclass(frozen=True)
class Offer:
    """A task that is open to trainers.

    Amounts are in the `currency`'s smallest units, and `leaves_this_machine` says what others would see.
    """

    task: int
    phase: str
    owner: str
    purpose: str
    model: str
    round_reward: int
    rounds_left: int
    stake: int
    epsilon: float | None
    privacy: str
    leaves_this_machine: list[str]
    currency: Currency


def open_offers(connection: Connection) -> list[Offer]:
    views = (TaskView(connection, task) for task in range(1, connection.ledger.tasks.task_count() + 1))
    return [_offer(view) for view in views if view.ledger.version > 1 and view.progress.phase <= Phase.AGGREGATE]


def _offer(view: TaskView) -> Offer:
    summary, terms = view.summary, view.summary.terms
    try:
        spec = TaskBlobs(view, view.connection.store.get).spec
        purpose, model, privacy = spec.purpose, _model(spec), privacy_of(view)
    except FedledgerError as error:  # one owner's missing spec must not hide the other tasks
        purpose, model, privacy = f"Unknown. {error}", "unknown", "unknown"
    readers = [view.connection.identity(account).name for account in (summary.owner, *summary.verifiers)]
    return Offer(
        task=view.id,
        phase=view.progress.phase.words,
        owner=f"{readers[0]} ({summary.owner})",
        purpose=purpose,
        model=model,
        round_reward=terms.round_reward,
        rounds_left=terms.rounds - view.progress.round,
        stake=terms.trainer_stake,
        epsilon=terms.epsilon / 1000 or None,
        privacy=privacy,
        currency=view.currency,
        leaves_this_machine=[
            "Each round, the model's weights after training here, "
            f"encrypted for {', '.join(readers)} and the auditors.",
            "On the chain, for all to see: this key's address, each update's CID, score and pay, and a salted "
            "hash of the file.",
            "Only if this site agrees, a summary of the final model's results on rows that it keeps back, with noise.",
            "No row. The number of rows is not secret, since an update hints at it. The final model may be published.",
        ],
    )


def _model(spec: Spec) -> str:
    columns = ", ".join(column.name for column in spec.data.columns)
    return family_of(spec).describe() + (f", predicting {spec.data.label.name} from {columns}" if columns else "")
