"""Federated averaging in which the contract says what each update weighs."""

from collections.abc import Iterable

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from fedledger.progress import notify
from fedledger.runtime import flower
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.view import TaskView


class GovernedAverage(Strategy):
    """Weights never travel in Flower's messages, which a SuperLink could read: they go through IPFS, encrypted."""

    def __init__(self, view: TaskView, blobs: TaskBlobs) -> None:
        self._view, self._blobs = view, blobs

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        content = RecordDict({"config": ConfigRecord({**config, "task": self._view.id})})
        return [Message(content, dst_node_id=node, message_type="train") for node in grid.get_node_ids()]

    def aggregate_train(self, server_round: int, replies: Iterable[Message]) -> tuple[ArrayRecord, MetricRecord]:
        """For a round that has its verdict. What counts is what the contract logged, and never a reply."""
        record, base = self._view.judged_round(server_round), self._view.history.base_of(server_round)
        accepted = sum(1 for entry in record.entries().values() if entry.score)
        metrics = MetricRecord({"updates": len(record.updates), "accepted": accepted})
        return flower.to_record(self._blobs.next_model(record, base)), metrics

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """Verifiers evaluate, not trainers."""
        return []

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> MetricRecord | None:
        return None

    def summary(self) -> None:
        notify(f"Task {self._view.id} of {self._view.tasks.address} governs this run.")
