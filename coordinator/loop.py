"""The owner's part in a round: offering the aggregate."""

from functools import cached_property
from pathlib import Path

from flwr.app import ArrayRecord, ConfigRecord
from flwr.serverapp import Grid

from fedledger.coordinator.strategy import GovernedAverage
from fedledger.files import read_file, write_private
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, digest
from fedledger.protocol.task import Phase, Role, Step
from fedledger.runtime import flower
from fedledger.runtime.blobs import MODEL, seal
from fedledger.runtime.home import Home
from fedledger.runtime.keys import Keys
from fedledger.runtime.role_loop import RoleLoop
from fedledger.storage import envelope
from fedledger.storage.encryption import decrypt


class OwnerLoop(RoleLoop):
    ROLE = Role.OWNER

    _offered: Step | None = None

    @cached_property
    def strategy(self) -> GovernedAverage:
        return GovernedAverage(self.view, self.blobs)

    def act(self) -> bool:
        progress, step = self.view.progress, self.view.step
        if progress.phase != Phase.AGGREGATE:
            return False
        if self._offered != step:
            offered = self.offer_model(self.next_model() if progress.round else self._initial_model())
            self._offered = step
            notify_round(progress.round, f"offered model {offered.digest.hex()[:12]}")
        elif self.stopwatch.every("repeat", self.phase_seconds / 4):
            self.mailbox.repeat()
        return False

    def next_model(self) -> Weights:
        arrays, _ = self.strategy.aggregate_train(self.view.progress.round, [])
        return flower.to_weights(arrays)

    def _initial_model(self) -> Weights:
        path = _initial_model_file(self.connection.home, self.blobs.spec.initial_model or "")
        return envelope.unwrap(decrypt(read_file(path), [self.keys.secret]), MODEL)

    def run_on(self, grid: Grid) -> None:
        """Until training ends, waking a SuperLink's nodes for each round."""
        woken = 0

        def needs_the_nodes() -> bool:
            now = self.view.progress
            return now.phase >= Phase.REVIEW or (now.phase == Phase.TRAIN and now.round > woken)

        self.strategy.summary()
        self.run(until=needs_the_nodes)
        while (now := self.view.progress).phase == Phase.TRAIN:
            woken = now.round
            messages = self.strategy.configure_train(woken, ArrayRecord(), ConfigRecord(), grid)
            for reply in grid.send_and_receive(messages, timeout=self.phase_seconds):
                if reply.has_error():
                    notify(f"Node {reply.metadata.src_node_id} failed: {reply.error.reason}", woken, warning=True)
            self.run(until=needs_the_nodes)


def keep_initial_model(home: Home, keys: Keys, model: Weights) -> None:
    """A custom model's first weights may differ from one machine to the next, so they cannot be made again."""
    write_private(_initial_model_file(home, digest(model).hex()), seal(MODEL, model, [keys.secret.recipient]))


def _initial_model_file(home: Home, its_digest: str) -> Path:
    return home.path / "initial-models" / its_digest
