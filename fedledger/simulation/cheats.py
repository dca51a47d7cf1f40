"""The roles, each with a fault."""

import secrets
from functools import cached_property, partial

import numpy as np

from fedledger.coordinator.loop import OwnerLoop
from fedledger.models import kept_rows
from fedledger.models.learner import Examples
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.history import Round
from fedledger.protocol.messages import Kind, Offered
from fedledger.protocol.task import Cid, Role, has_seat
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict
from fedledger.runtime.blobs import seal
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.simulation import faults
from fedledger.simulation.plan import Run
from fedledger.storage import cid as cids
from fedledger.storage.encryption import SecretKey
from fedledger.trainer.loop import TrainerLoop, Work
from fedledger.verifier.loop import VerifierLoop


class CheatingTrainer(TrainerLoop):
    _previous: Weights | None = None

    def __init__(self, connection: Connection, keys: Keys, task: int, fault: str, run: Run) -> None:
        super().__init__(connection, keys, task)
        self.fault, self._run = fault, run

    @cached_property
    def _honest_sites(self) -> list[tuple[Examples, bytes]]:
        """Some faults assume that the cheat knows the honest steps, which it here works out from their rows."""
        run, learner = self._run, self.local_task.learner
        parties = run.plan.with_role(Role.TRAINER) if self.fault in faults.KNOWS_HONEST_STEPS else []
        return [
            (learner.examples(kept_rows.split(run.load(run.rows_of(p)), self.node.kept_share)[0]), run.noise_secret(p))
            for p in parties
            if not p.fault
        ]

    def examples(self) -> Examples:
        assert self.site.rows
        progress, learner = self.view.progress, self.local_task.learner
        scores = partial(learner.scores, self._best_model())
        return learner.examples(
            faults.poisoned(self.fault, self.site.rows, self.blobs.spec.data, progress.round, scores)
        )

    def _best_model(self) -> Weights:
        progress = self.view.progress
        if has_seat(progress.accepted, self.seat):
            return self.blobs.model(progress.model_digest, as_trainer=True)
        return self.local_task.learner.untrained

    def update(self, model: Weights) -> Weights:
        best = self._best_model()
        flat, config = faults.flatten(model), self.local_task.train_config(self.view.progress.round)
        honest = [
            self.site.train(model, rows, config, seat, secret) for seat, (rows, secret) in enumerate(self._honest_sites)
        ]
        known = faults.Knowledge(
            model=flat,
            own_step=faults.flatten(super().update(model)) - flat,
            last_step=faults.flatten(best) - faults.flatten(self._previous or best),
            honest_steps=np.array([faults.flatten(update) - flat for update in honest]),
            boost=len(self.view.summary.trainers),
        )
        self._previous = best
        rng = np.random.default_rng([config.seed, config.round, self.seat])
        return faults.stepped(model, faults.faulty_step(self.fault, known, rng))

    def offer(self, work: Work) -> None:
        if self.fault == "missing":
            return self.say(Kind.UPDATE, Offered(Cid(secrets.token_bytes(32)), 1000).body())
        if self.fault == "shape":
            work = Work({name: tensor.ravel()[1:] for name, tensor in work.tensors.items()}, work.is_step)
        blob = self.sealed(work)
        if self.fault == "undecryptable":
            blob = seal({"kind": "update"}, work.tensors, [SecretKey.from_seed(secrets.token_bytes(32)).recipient])
        spoilt = {"oversized": blob + bytes(self.blobs.spec.blob_bytes), "truncated": blob[: len(blob) // 2]}
        blob = spoilt.get(self.fault, blob)
        self.say(Kind.UPDATE, Offered(cids.of(blob), len(blob)).body(), blob)


class CheatingVerifier(VerifierLoop):
    def __init__(self, connection: Connection, keys: Keys, task: int, fault: str) -> None:
        super().__init__(connection, keys, task)
        self.fault = fault

    def judge(self, record: Round, slack: float) -> Verdict:
        count = len(record.updates)
        shares = np.eye(count)[-1]
        if self.fault == "verifier-random":
            shares = np.random.default_rng([record.number, self.seat]).dirichlet([0.3] * count)
        return Verdict(0, tuple(Entry(int(WHOLE * share), int(WHOLE * share)) for share in shares))


class CheatingOwner(OwnerLoop):
    def next_model(self) -> Weights:
        return {name: -tensor for name, tensor in super().next_model().items()}
