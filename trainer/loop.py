"""A trainer's part in a round: training on its own rows, and getting the update to the verifiers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fedledger.files import private_directory, write_private
from fedledger.models.learner import Examples
from fedledger.participant.status import round_results
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, digest, moved
from fedledger.protocol.errors import BadBlob, BadFile, FedledgerError
from fedledger.protocol.messages import Kind, Offered
from fedledger.protocol.task import Phase, Role, Standing, Step, has_seat
from fedledger.runtime.blobs import seal
from fedledger.runtime.role_loop import RoleLoop
from fedledger.runtime.view import has_earned_model
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import Tampered
from fedledger.trainer import budget, client_app, evaluating, joining
from fedledger.trainer.results import stored_result
from fedledger.trainer.site import Site, is_sound


@dataclass(frozen=True)
class Work:
    tensors: Weights
    is_step: bool
    """Whether they are only the change, and not the model after it."""


class TrainerLoop(RoleLoop):
    ROLE = Role.TRAINER
    READS = (Kind.RECEIPT,)
    EACH_PHASE = False

    _told = 0
    _has_evaluated = False
    _sent: Step | None = None

    @cached_property
    def site(self) -> Site:
        budget.require_consent(self.view, self.node)
        joining.require_unchanged_file(self.node)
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
        if progress.phase == Phase.CERTIFIED and not stored_result(self.connection.home, self.view.id):
            self._evaluate()
        if progress.phase > Phase.AGGREGATE:
            return False
        if not has_seat(progress.awaited | progress.returning, self.seat) and self._return():
            return True
        if not has_seat(progress.enrolled, self.seat):
            return False
        if progress.phase == Phase.TRAIN and self._sent == self.view.step:
            self._make_itself_heard()
        elif progress.phase == Phase.TRAIN:
            return self._submit()
        elif self._has_committed_file():
            _ = self.client  # loads the rows while no deadline runs
        return False

    def is_done(self) -> bool:
        progress = self.view.progress
        is_out = not has_seat(progress.enrolled, self.seat) and self.keys.address not in self.view.history.open_cases()
        return progress.phase.ended or (is_out and self._has_left())

    def start(self) -> Weights:
        """What this round's training starts from, in the order of its state_dict.

        It is the untrained model for a trial, and for a trainer that may not read the standing one yet.
        """
        learner, progress = self.local_task.learner, self.view.progress
        past = self.view.history.past(self.seat, progress.round)
        if self.local_task.rule.is_on_trial(past) or not has_seat(progress.accepted, self.seat):
            return learner.untrained
        model = self.blobs.model(progress.model_digest, as_trainer=True)
        return {name: model[name] for name in learner.names}

    def update(self, start: Weights) -> Weights:
        number = self.view.progress.round
        if is_sound(start, trained := self.client.train(start, self.local_task.train_config(number))):
            return trained
        # Sending it would cost the stake, and sending nothing would let the others wait.
        notify(
            f"Round {number}: training gave huge or undefined weights, so the model goes back as it came.", warning=True
        )
        return start

    def sealed(self, work: Work) -> bytes:
        progress = self.view.progress
        label = self.blobs.update_label(progress.round, self.keys.address, progress.model_digest, work.is_step)
        return seal(label, work.tensors, [self.view.summary.approval.task_key])

    def offer(self, work: Work) -> None:
        blob = self.sealed(work)
        self.say(Kind.UPDATE, Offered(cids.of(blob), len(blob)).body(), blob)

    def _submit(self) -> bool:
        """Says whether it left the task instead."""
        number, untrained = self.view.progress.round, self.local_task.learner.untrained
        if not self._has_committed_file():
            raise BadFile(
                f"{self.node.data} is not the file to which this trainer committed. Run `trainer join` again."
            )
        try:
            start = self.start()
        except Tampered:
            raise
        except BadBlob:  # its key is new, or the owner left it out; an empty step costs it nothing but this round
            notify(f"Round {number}: the model is not encrypted for this trainer, which sends no change.", warning=True)
            start = trained = untrained
        else:
            # The same start gives the same bytes, so only another one spends more of the budget.
            record = private_directory(self.directory / "updates") / f"{number}-{digest(start).hex()}"
            if not record.exists() and not budget.allows(self.view, number):
                self.send(self.view.tasks.opt_out(self.view.id))
                notify(f"The privacy budget is spent, so this trainer has left task {self.view.id}.", warning=True)
                return True
            write_private(record, b"")
            trained = self.update(start)
        is_step = start is untrained
        self.offer(
            Work(
                moved({n: np.zeros_like(t) for n, t in start.items()}, start, trained) if is_step else trained, is_step
            )
        )
        self._sent = self.view.step
        notify_round(number, "submitted an update")
        return False

    def _make_itself_heard(self) -> None:
        """Verifiers say what they hold when a round takes long. If they lack this update, a hub is holding it back."""
        if (
            self.stopwatch.since("sent") < self.phase_seconds / 12
            or self.stopwatch.since("phase") < self.phase_seconds / 3
        ):
            return
        receipts = self.mailbox.read(Kind.RECEIPT)
        holders = {one.seat for one in receipts if has_seat(int.from_bytes(one.message.body), self.seat)}
        if len(holders) < self.view.progress.majority:
            self.mailbox.escalate(self.keys.account, Kind.UPDATE)
            if self.stopwatch.every("repeat", self.phase_seconds / 4):
                self.mailbox.repeat()

    def _evaluate(self) -> None:
        """The work is done and paid by now, so a failure here is only told."""
        if self._has_evaluated or not has_earned_model(self.view, self.keys.address):
            return
        self._has_evaluated = True
        try:
            notify(evaluating.evaluate_at(self.site, self.view, self.keys, self.node.shares_results).describe())
        except FedledgerError as error:
            notify(f"This site has no result yet, and `trainer evaluate` tries again. {error}", warning=True)

    def _has_committed_file(self) -> bool:
        """Before training starts, `join` may name another file while this runs."""
        committed = joining.commitment_on_chain(self.view, self.keys.address)
        if committed != joining.commitment_to(self.view, self.keys, self.node):
            self.node = self.connection.home.node_config(self.view.id)
            for name in ("local_task", "site", "client", "_examples"):
                vars(self).pop(name, None)
        return committed == joining.commitment_to(self.view, self.keys, self.node)

    def _tell_results(self) -> None:
        for result in round_results(self.view, self.seat, after=self._told):
            notify_round(result.round, result.describe(self.view.currency))
            self._told = result.round

    def _return(self) -> bool:
        """After a missed deadline, a suspension, or a punishment that was lifted."""
        view = self.view
        if view.progress.round == view.summary.terms.rounds or self._has_left():
            return False
        if (member := view.member(self.keys.address)).standing != Standing.GOOD or member.expelled or not member.staked:
            return False
        self.send(view.tasks.join(view.id, joining.commitment_on_chain(view, self.keys.address), value=0))
        notify(f"Back in task {view.id}. The others will wait for this trainer again.")
        return True

    def _has_left(self) -> bool:
        events = self.view.history.named("Joined", "Left")
        return [event.name for event in events if event.args["account"] == self.keys.address][-1:] == ["Left"]
