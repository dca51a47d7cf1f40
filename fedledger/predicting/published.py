"""A certified model as the chain shows it now. Anyone gets a published one, and those who earned it any other."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.engines.fixed_point import BigInts
from fedledger.decisions.model_code import ModelCode, Provenance, departures
from fedledger.predicting.card import Card, Certificate
from fedledger.predicting.model import Model
from fedledger.predicting.model_file import Certified
from fedledger.progress import notify
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadBlob, CheckFailed, ModelStopped, NotAllowed, NotFound
from fedledger.protocol.findings import Findings
from fedledger.protocol.task import Address, ModelStatus, Phase
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.lineage import privacy_of
from fedledger.runtime.view import TaskView
from fedledger.storage.encryption import SecretKey
from fedledger.storage.ipfs import MissingBlob, Tampered

Connected = Callable[[], AbstractContextManager[Connection]]


@dataclass(frozen=True)
class _Source:
    """A model's way back to its chain, after the connection that fetched it has closed."""

    connected: Connected
    task: int

    def scores(self, features: Floats) -> BigInts:
        with self.connected() as connection:
            ledger = connection.ledgers.of(self.task)[0]
            if not (address := ledger.registry.published(self.task)):
                raise NotFound(f"The model of task {self.task} is not published, so there is no contract to ask.")
            return DecisionModel(ledger.chain, address).integer_scores(features)

    def require_standing(self) -> None:
        with self.connected() as connection:
            require_standing(connection, self.task)


@dataclass
class _Fetch:
    view: TaskView
    secret: Callable[[], SecretKey] | None
    blobs: TaskBlobs

    @cached_property
    def findings(self) -> Findings:
        try:
            return self.blobs.findings() or Findings()
        except MissingBlob:
            if not self.view.ledger.registry.published(self.view.id):
                raise
        notify("The auditor's report is unavailable, so the model's card has no results.", warning=True)
        return Findings()

    def sealed(self) -> ModelCode | Weights:
        view, its_digest = self.view, self.view.progress.model_digest
        refusal = NotAllowed(
            f"The model of task {view.id} is not published. Until it is, only its owner, its judges and the trainers "
            "that had an update accepted can read it."
        )
        if not self.secret:
            raise refusal
        blobs = TaskBlobs(view, view.connection.store.get, self.secret())
        try:
            if not self.findings.code:
                return blobs.certified_weights(self.findings, its_digest)
            runtime, shards = blobs.sealed_code(self.findings)
        except Tampered:
            raise
        except BadBlob:
            raise refusal from None
        origin = Provenance(view.ledger.registry.address, view.id, its_digest)
        if found := departures(runtime, shards, origin, view.summary.code_hash):
            raise CheckFailed(found[0])
        return ModelCode.parse(runtime, shards)

    def card(self, contract: Address | None, successor: Address | None) -> Card:
        view, event = self.view, self.view.history.last("Certified")
        assert event
        certificate = Certificate(
            task=view.id,
            tasks=view.tasks.address,
            chain_id=view.ledger.chain.id,
            transaction=event.transaction,
            time=int(view.ledger.chain.block(event.block)["timestamp"], 16),
            auditor=event.args["auditor"],
            auditor_name=view.connection.identity(event.args["auditor"]).name,
            model_digest=view.progress.model_digest.hex(),
            code_hash=view.summary.code_hash.hex(),
        )
        return Card(
            certificate=certificate,
            contract=contract,
            successor=successor,
            privacy=privacy_of(view),
            evaluation=self.findings.evaluation,
            calibration=self.findings.calibration,
            spec=self.blobs.spec,
        )


def fetch_certified(
    view: TaskView, secret: Callable[[], SecretKey] | None = None, blobs: TaskBlobs | None = None
) -> Certified:
    """`secret` is asked for only if the model is not published. `blobs` need open only what is public."""
    if view.progress.phase != Phase.CERTIFIED:
        raise NotFound(f"Task {view.id} has no certified model. `fedledger status` says how far it has come.")
    contract = require_standing(view.connection, view.id)
    fetch = _Fetch(view, secret, blobs or TaskBlobs(view, view.connection.store.get))
    if not contract:
        return Certified(fetch.card(None, None), fetch.sealed())
    return Certified(fetch.card(contract.address, contract.named_successor()), contract.code)


def fetch_model(
    view: TaskView,
    connected: Connected | None = None,
    secret: Callable[[], SecretKey] | None = None,
    code: Path | None = None,
) -> Model:
    return Model(fetch_certified(view, secret), _Source(connected, view.id) if connected else None, code)


def require_standing(connection: Connection, task: int) -> DecisionModel | None:
    """Returns its contract, if it has one."""
    ledger = connection.ledgers.of(task)[0]
    contract = DecisionModel(ledger.chain, address) if (address := ledger.registry.published(task)) else None
    unpublished = ModelStatus.ACTIVE if contract or ledger.version == 1 else ledger.registry.status_of(task)
    if (status := contract.status() if contract else unpublished) != ModelStatus.ACTIVE:
        successor = contract and contract.named_successor()
        advice = f" Its successor is the contract at {successor}." if successor else ""
        raise ModelStopped(f"An auditor has stopped the model of task {task}: it is {status.words}.{advice}")
    return contract


def latest_model(connection: Connection, member: Address | None = None) -> int | None:
    """The task of the latest model that is published, or that is certified and in which `member` has a role."""
    for task in range(connection.ledger.tasks.task_count(), 0, -1):
        ledger = connection.ledgers.of(task)[0]
        is_own = member and ledger.tasks.member(task, member).role
        if ledger.registry.published(task) or (is_own and ledger.tasks.state(task).progress.phase == Phase.CERTIFIED):
            return task
    return None
