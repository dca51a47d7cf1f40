"""A trainer's part in a round: training on its own rows, and submitting the update."""

from functools import cached_property
from pathlib import Path

from fedledger.files import write_private
from fedledger.models.learner import Examples
from fedledger.participant.status import round_results
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, moved
from fedledger.protocol.task import Cid, Phase, Role, Standing, has_seat
from fedledger.runtime.blobs import seal
from fedledger.runtime.role_loop import RoleLoop
from fedledger.trainer import budget, client_app, joining
from fedledger.trainer.site import Site, is_sound

_MOST_RETURNS = 2  # without a submission in between; each return of a trainer that is too slow costs all a deadline


class TrainerLoop(RoleLoop):
    ROLE = Role.TRAINER
    EVENTS = ("Submitted", "Scored", "Posted", "Endorsed", "Joined", "Left")

    _returns = 0
    _told = 0

    @cached_property
    def site(self) -> Site:
        budget.require_consent(self.view, self.node)
        joining.require_committed_file(self.node)
        return Site.load(self.local_task, self.node.data)

    @cached_property
    def client(self) -> client_app.Node:
        if self.site.rows is None:
            return client_app.Node(client_app.users_own(self.node), self.view.id, self.seat, self.node)
        _ = self._examples
        return client_app.Node(client_app.built_in(self._train), self.view.id, self.seat, self.node)

    @cached_property
    def noise_secret(self) -> bytes:
        return self.keys.derive("noise")

    def examples(self) -> Examples:
        return self._examples

    @cached_property
    def _examples(self) -> Examples:
        assert self.site.rows
        return self.local_task.learner.examples(self.site.rows)

    def _train(self, model: Weights, round_number: int) -> Weights:
        config = self.local_task.train_config(round_number)
        return self.site.train(model, self.examples(), config, self.seat, self.noise_secret)

    def act(self) -> bool:
        progress = self.view.progress
        self._tell_results()
        outbox = self.directory / "updates" / f"{progress.round}-{progress.model_digest.hex()}"
        if progress.awaits(Phase.TRAIN, self.seat) and (outbox.exists() or budget.allows(self.view, progress.round)):
            self._submit(outbox)
            return True
        if progress.phase > Phase.AGGREGATE:
            return False
        if not has_seat(progress.enrolled, self.seat):
            return budget.allows(self.view, progress.round + 1) and self._return()
        if progress.round < self.view.summary.terms.rounds and not budget.allows(self.view, progress.round + 1):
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

    def start(self, model: Weights) -> Weights:
        """What this round's training starts from, in the order of its state_dict."""
        learner, past = self.local_task.learner, self.view.history.past(self.seat, self.view.progress.round)
        return learner.untrained if self.local_task.rule.is_on_trial(past) else {n: model[n] for n in learner.names}

    def update(self, model: Weights) -> Weights:
        number, start = self.view.progress.round, self.start(model)
        update = self.client.train(start, self.local_task.train_config(number))
        if is_sound(start, update):
            return moved(model, start, update) if start is self.local_task.learner.untrained else update
        # Sending it would cost the stake, and sending nothing would cost reputation.
        notify(
            f"Round {number}: training gave huge or undefined weights, so the model goes back as it came.", warning=True
        )
        return model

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

    def _tell_results(self) -> None:
        for result in round_results(self.view, self.seat, after=self._told):
            notify_round(result.round, result.describe())
            self._told = result.round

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
