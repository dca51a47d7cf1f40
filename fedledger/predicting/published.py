"""A published model as the chain shows it now."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from fedledger.decisions.contract import DecisionModel, published_model
from fedledger.decisions.engines.fixed_point import BigInts
from fedledger.predicting.model import Model
from fedledger.predicting.model_file import Card, Published
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import ModelStopped
from fedledger.protocol.task import ModelStatus
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.view import TaskView


def fetch_model(view: TaskView, connected: Callable[[], AbstractContextManager[Connection]] | None = None) -> Model:
    """`connected` lets the model ask its contract later, when this view's connection may have closed."""
    contract = published_model(view.ledger.registry, view.id)
    successor = contract.named_successor()
    if (status := contract.status()) != ModelStatus.ACTIVE:
        advice = f" Its successor is the contract at {successor}." if successor else ""
        raise ModelStopped(f"An auditor has stopped the model of task {view.id}: it is {status.words}.{advice}")
    card = Card(
        chain_id=contract.chain.id,
        contract=contract.address,
        code_hash=view.summary.code_hash.hex(),
        successor=successor,
        spec=TaskBlobs(view, view.connection.store.get).spec,
    )

    def ask_contract(features: Floats) -> BigInts:
        assert connected
        with connected() as connection:
            return DecisionModel(connection.ledger.chain, card.contract).integer_scores(features)

    return Model(Published(card, contract.code), ask_contract if connected else None)
