"""A trainer's means to train: its rows under our code, or its own ClientApp."""

from dataclasses import dataclass, replace

import numpy as np

from fedledger.models import kept_rows
from fedledger.models.families import family_of
from fedledger.models.learner import Examples
from fedledger.models.privacy import Privacy
from fedledger.models.private_training import train_privately
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights, same_layout
from fedledger.protocol.errors import BadCode, BadOption
from fedledger.runtime.local_task import LocalTask
from fedledger.tables.encoding import Dataset
from fedledger.tables.reading import Rows
from fedledger.trainer import client_app

_REHEARSED_ROWS = 8
_LONGEST_STEP = 1e15  # version 1 of the rule takes a step whose squared length is no float32 for malformed


@dataclass(frozen=True)
class Site:
    local_task: LocalTask
    rows: Dataset | None
    """Those that it trains on. None if its own ClientApp loads them."""
    notes: list[str]
    kept: Dataset | None = None

    @classmethod
    def load(cls, local_task: LocalTask, data: Rows | None) -> Site:
        node = local_task.node
        if node.client_app:
            if local_task.terms.epsilon:
                raise BadCode(
                    "This task demands differential privacy, and nothing would add the noise in your own "
                    "ClientApp. Use `data` alone, or a task whose `epsilon` is none."
                )
            no_rate = "The ClientApp names no rate, so its `lr` is the task's, for SGD. Set one with `flower_config`."
            return cls(local_task, None, [] if "lr" in client_app.settings(node) else [no_rate])
        if data is None:
            raise BadOption("Name this trainer's file with `data`.")
        rows, notes = family_of(local_task.blobs.spec).load_rows(data, node.code, node.loader, node.sheet)
        trained_on, kept = kept_rows.split(rows, node.kept_share)
        return cls(local_task, trained_on, notes, kept)

    @property
    def row_count(self) -> int | None:
        return len(self.rows) + len(self.kept or ()) if self.rows else None

    def train(self, model: Weights, examples: Examples, config: TrainConfig, seat: int, secret: bytes) -> Weights:
        """The task's budget decides how, and nothing in its spec can."""
        task = self.local_task
        if not task.terms.epsilon:
            return task.rule.train(task.learner, model, examples, config, seat)
        # The spec goes into the key as well, since the same weights and rows may mean something else under another.
        privacy = Privacy(task.terms.epsilon / 1000, secret + task.blobs.spec.model_dump_json().encode())
        return train_privately(task.learner, model, examples, config, privacy)

    def rehearse(self, task: int) -> None:
        """One step that is sent nowhere, so that whatever would stop this trainer shows before any stake is paid."""
        learner, config = self.local_task.learner, self.local_task.train_config(1)
        if self.rows is None:
            app = client_app.users_own(self.local_task.node)
        else:
            few = learner.examples(self.rows.take(np.arange(min(len(self.rows), _REHEARSED_ROWS))))
            one_step = replace(config, recipe=config.recipe.model_copy(update={"steps": 1}))
            app = client_app.built_in(lambda model, _: self.train(model, few, one_step, 0, b""))
        update = client_app.Node(app, task, 0, self.local_task.node).train(learner.untrained, config)
        if not is_sound(learner.untrained, update):
            raise BadCode("Training gave weights that are not finite, or huge. Its learning rate may be too high.")


def is_sound(model: Weights, update: Weights) -> bool:
    """Whether verifiers would find it well formed. Weights of another shape are an error in the code."""
    if not same_layout(model, update):
        raise BadCode("Training gave weights of another shape than the model's. Nothing was submitted.")
    floats = (name for name, tensor in model.items() if tensor.dtype.kind == "f")
    with np.errstate(all="ignore"):
        return bool(
            sum(np.linalg.norm(update[name].astype(np.float64) - model[name]) for name in floats) < _LONGEST_STEP
        )
