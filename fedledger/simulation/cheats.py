"""The roles, each with a fault."""

import secrets
from functools import cached_property
from pathlib import Path

import numpy as np

from fedledger.coordinator.loop import OwnerLoop
from fedledger.models.families import family_of
from fedledger.models.learner import Examples
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.history import Round
from fedledger.protocol.task import Cid
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict
from fedledger.runtime.blobs import seal
from fedledger.simulation import faults
from fedledger.storage.encryption import SecretKey
from fedledger.tables.encoding import Dataset
from fedledger.trainer.loop import TrainerLoop
from fedledger.verifier.loop import VerifierLoop


class CheatingTrainer(TrainerLoop):
    fault: str
    honest_files: list[Path]
    """Some faults assume that the cheat knows the honest steps, which it here works out from their rows."""

    _previous: Weights | None = None

    @cached_property
    def _honest_examples(self) -> list[Examples]:
        files = self.honest_files if self.fault in faults.KNOWS_HONEST_STEPS else []
        return [self.local_task.learner.examples(family_of(self.blobs.spec).load_rows(path)[0]) for path in files]

    def rows(self, loaded: Dataset) -> Dataset:
        return faults.poisoned(self.fault, loaded, self.blobs.spec.data)

    def update(self, model: Weights) -> Weights:
        flat, config = faults.flatten(model), self.local_task.train_config(self.view.progress.round)
        honest = [
            self.local_task.rule.train(self.local_task.learner, model, rows, config, seat)
            for seat, rows in enumerate(self._honest_examples)
        ]
        known = faults.Knowledge(
            model=flat,
            own_step=faults.flatten(super().update(model)) - flat,
            last_step=flat - faults.flatten(self._previous or model),
            honest_steps=np.array([faults.flatten(update) - flat for update in honest]),
            boost=len(self.view.summary.trainers),
        )
        self._previous = model
        rng = np.random.default_rng([config.seed, config.round, self.seat])
        return faults.stepped(model, faults.faulty_step(self.fault, known, rng))

    def store(self, update: Weights) -> Cid:
        if self.fault == "missing":
            return Cid(secrets.token_bytes(32))
        if self.fault == "shape":
            update = {name: tensor.ravel()[1:] for name, tensor in update.items()}
        blob = self.sealed(update)
        if self.fault == "undecryptable":
            blob = seal({"kind": "update"}, update, [SecretKey.from_seed(secrets.token_bytes(32)).recipient])
        spoilt = {"oversized": blob + bytes(self.blobs.spec.blob_bytes), "truncated": blob[: len(blob) // 2]}
        return self.connection.store.put(spoilt.get(self.fault, blob))


class CheatingVerifier(VerifierLoop):
    fault: str

    def judge(self, record: Round) -> Verdict:
        count = len(record.updates)
        shares = np.eye(count)[-1]
        if self.fault == "verifier-random":
            shares = np.random.default_rng([record.number, self.seat]).dirichlet([0.3] * count)
        return Verdict(0, tuple(Entry(int(WHOLE * share), WHOLE) for share in shares))


class CheatingOwner(OwnerLoop):
    def next_model(self) -> Weights:
        return {name: -tensor for name, tensor in super().next_model().items()}
