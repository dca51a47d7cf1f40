"""A trainer's part in a round: training on its own rows, and submitting the update."""

from functools import cached_property
from pathlib import Path

import numpy as np

from fedledger.files import write_private
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, same_layout
from fedledger.protocol.errors import BadCode
from fedledger.protocol.task import Cid, Phase, Role, Standing, has_seat
from fedledger.runtime.blobs import seal
from fedledger.runtime.role_loop import RoleLoop
from fedledger.tables.encoding import Dataset
from fedledger.trainer import client_app, joining

_MOST_RETURNS = 2  # without a submission in between; each return of a trainer that is too slow costs all a deadline


class TrainerLoop(RoleLoop):
    ROLE = Role.TRAINER
    EVENTS = ("Posted", "Endorsed", "Joined", "Left")

    _returns = 0

    @cached_property
    def client(self) -> client_app.Node:
        joining.require_committed_file(self.node)
        site, learner = joining.prepare(self.local_task, self.node.data), self.local_task.learner
        if site.rows is None:
            app = client_app.users_own(self.node)
        else:
            app = client_app.built_in(
                learner, learner.examples(self.rows(site.rows)), self.local_task.train_config, site.training
            )
        return client_app.Node(app, self.view.id, self.seat, self.node)

    def rows(self, loaded: Dataset) -> Dataset:
        return loaded

    def act(self) -> bool:
        progress = self.view.progress
        outbox = self.directory / "updates" / f"{progress.round}-{progress.model_digest.hex()}"
        if progress.awaits(Phase.TRAIN, self.seat) and (outbox.exists() or not self._budget_is_spent()):
            self._submit(outbox)
            return True
        if progress.phase > Phase.AGGREGATE:
            return False
        if not has_seat(progress.enrolled, self.seat):
            return not self._budget_is_spent() and self._return()
        if progress.round < self.view.summary.terms.rounds and self._budget_is_spent():
            self.send(self.view.tasks.opt_out(self.view.id))
            notify(f"The privacy budget is spent, so this trainer has left task {self.view.id}.", warning=True)
            return True
        _ = self.client  # loads the rows while no deadline runs
        return False

    def is_done(self) -> bool:
        progress = self.view.progress
        return progress.phase.ended or (
            not has_seat(progress.roster | progress.enrolled, self.seat) and self._has_left()
        )

    def update(self, model: Weights) -> Weights:
        ordered = {name: model[name] for name in self.local_task.learner.names}
        update = self.client.train(ordered, self.local_task.train_config(self.view.progress.round))
        # Submitting it would cost the stake.
        if not same_layout(model, update) or not all(np.isfinite(tensor).all() for tensor in update.values()):
            raise BadCode("Training gave weights of another shape, or that are not finite. Nothing was submitted.")
        return update

    def sealed(self, update: Weights) -> bytes:
        progress = self.view.progress
        label = self.blobs.update_label(progress.round, self.keys.address, progress.model_digest)
        return seal(label, update, [self.view.summary.approval.task_key])

    def store(self, update: Weights) -> Cid:
        return self.connection.store.put(self.sealed(update))

    def _submit(self, outbox: Path) -> None:
        progress = self.view.progress
        if not outbox.exists():
            write_private(outbox, self.store(self.update(self.blobs.model(progress.model_digest, on_roster=True))))
        self.send(self.view.tasks.submit(self.view.id, progress.round, outbox.read_bytes()))
        self._returns = 0
        notify_round(progress.round, "submitted an update")

    def _budget_is_spent(self) -> bool:
        """Every update in the outbox may have been seen, also one whose round a reorganisation undid."""
        terms = self.view.summary.terms
        return bool(terms.epsilon) and len(list((self.directory / "updates").glob("[0-9]*"))) >= terms.rounds

    def _return(self) -> bool:
        """After a missed deadline, or a punishment that was lifted."""
        if (
            self._returns >= _MOST_RETURNS
            or self._has_left()
            or self.view.member(self.keys.address).standing != Standing.GOOD
        ):
            return False
        self.send(self.view.tasks.join(self.view.id, value=0))
        self._returns += 1
        notify(f"Rejoined task {self.view.id}, from its next round on.")
        return True

    def _has_left(self) -> bool:
        own = [
            event.name
            for event in self.view.history.named("Joined", "Left")
            if event.args["account"] == self.keys.address
        ]
        return own[-1:] == ["Left"]
