"""Federated averaging in which the contract says what each update weighs."""

from collections.abc import Callable, Iterable

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from fedledger.protocol.errors import Unavailable
from fedledger.protocol.task import Phase
from fedledger.runtime import flower
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.role_loop import log
from fedledger.runtime.view import TaskView

Wait = Callable[[int, Phase], None]
"""Returns once the task has reached this phase of this round."""


class GovernedAverage(Strategy):
    """Weights never travel in Flower's messages, which a SuperLink could read: they go through IPFS, encrypted."""

    def __init__(self, view: TaskView, blobs: TaskBlobs, wait: Wait) -> None:
        self._view, self._blobs, self._wait = view, blobs, wait

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        self._wait(server_round, Phase.TRAIN)
        if (self._view.progress.round, self._view.progress.phase) != (server_round, Phase.TRAIN):
            return []
        content = RecordDict({"config": ConfigRecord({**config, "task": self._view.id})})
        return [Message(content, dst_node_id=node, message_type="train") for node in grid.get_node_ids()]

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Replies are only receipts. What counts is what the contract logged, and the scores that it agreed."""
        for reply in replies:
            if reply.has_error():
                log.warning("Node %d failed: %s", reply.metadata.src_node_id, reply.error.reason)
        self._wait(server_round, Phase.AGGREGATE)
        if server_round > self._view.progress.round:
            return None, None
        record, base = self._view.judged_round(server_round), self._view.history.model_before(server_round)
        if base is None:
            raise Unavailable("The node's logs lack the previous round, as they may during a reorganisation.")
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
        log.info("Task %d of %s governs this run.", self._view.id, self._view.tasks.address)
