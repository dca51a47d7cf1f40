"""Each party's steps in a simulation. They call what the role commands call, and each can safely be repeated."""

import json
from dataclasses import astuple, replace

from fedledger.auditor import cases
from fedledger.auditor.approval import approve
from fedledger.auditor.overseer import Decider
from fedledger.coordinator.owner import Owner
from fedledger.coordinator.proposing import propose
from fedledger.coordinator.publishing import publish
from fedledger.files import write_private
from fedledger.party import membership
from fedledger.party.connection import Connection
from fedledger.party.home import Local
from fedledger.party.keys import Keys
from fedledger.party.reconciler import Reconciler
from fedledger.party.view import TaskView, latest_task_of
from fedledger.protocol.task import WHOLE, Admission, Phase, Policy, Role
from fedledger.simulation import cheats
from fedledger.simulation.baselines import baselines
from fedledger.simulation.plan import Actor, Run
from fedledger.trainer import joining
from fedledger.trainer.trainer import Trainer
from fedledger.verifier import verifier

_ABSENT = ("silent", "verifier-silent", "owner-absent")


class Script:
    def __init__(self, run: Run, actor: Actor | None, connection: Connection, keys: Keys) -> None:
        """No actor means the auditor."""
        self._run, self._plan, self._actor, self._connection, self._keys = run, run.plan, actor, connection, keys

    def register(self) -> None:
        assert self._actor
        membership.register(self._connection, self._keys, self._actor.name, {self._actor.role})

    def admit(self) -> None:
        consortium, request, terms = self._connection.ledger.consortium, self._plan.request, self._plan.task.terms
        honest = sum(1 for actor in self._plan.cast(Role.TRAINER) if not actor.fault)
        policy = replace(
            Policy(),
            min_trainers=min(Policy.min_trainers, honest),
            min_verifiers=min(Policy.min_verifiers, terms.verifiers),
            min_phase_seconds=min(Policy.min_phase_seconds, terms.phase_seconds),
            min_quality=round(WHOLE * request.min_quality),
            min_robustness=round(WHOLE * request.min_robustness),
            max_group_gap=round(WHOLE * request.max_group_gap),
        )
        if consortium.policy() != policy:
            consortium.send(self._keys.account, "setPolicy", astuple(policy))
        for account in map(self._address, self._plan.actors):
            if consortium.participant(account).admission != Admission.ADMITTED:
                consortium.send(self._keys.account, "setAdmitted", account, True)

    def propose(self) -> None:
        if not self._task():
            propose(self._connection, self._keys, self._plan.task)

    def approve(self) -> None:
        if (view := self._view()).progress.phase == Phase.PROPOSED:
            verifiers = [self._address(actor) for actor in self._plan.cast(Role.VERIFIER)]
            verification, certification = map(self._run.auditor_rows, ("verification", "certification"))
            approve(view, self._keys, verifiers, verification, certification, Local())

    def join(self) -> None:
        assert self._actor
        if (view := self._view()).progress.phase != Phase.ENROLLING or view.member(self._keys.address).staked:
            return
        if self._actor.role == Role.VERIFIER:
            verifier.join(view, self._keys, Local())
        else:
            joining.join(view, self._keys, Local(data=self._run.rows_of(self._actor)))

    def take_part(self) -> None:
        if not (self._actor and self._actor.fault in _ABSENT):
            self._role().run()

    def settle(self) -> None:
        if (view := self._view()).history.last("Punished"):
            cases.settle(view, self._keys)

    def leave(self) -> None:
        assert self._actor
        view = self._view()
        if (
            self._actor.role == Role.OWNER
            and self._actor.fault not in _ABSENT
            and view.progress.phase == Phase.CERTIFIED
        ):
            publish(view, self._keys)
        membership.withdraw(view, self._keys)

    def compare(self) -> None:
        write_private(self._run.file("baselines.json"), json.dumps(baselines(self._run)))

    def _role(self) -> Reconciler:
        actor, seat = self._actor, (self._connection, self._keys, self._view().id)
        if actor is None:
            return Decider(*seat)
        if actor.role == Role.OWNER:
            return cheats.CheatingOwner(*seat) if actor.fault else Owner(*seat)
        if not actor.fault:
            return verifier.Verifier(*seat) if actor.role == Role.VERIFIER else Trainer(*seat)
        cheat = cheats.CheatingVerifier(*seat) if actor.role == Role.VERIFIER else cheats.CheatingTrainer(*seat)
        cheat.fault = actor.fault
        if isinstance(cheat, cheats.CheatingTrainer):
            cheat.honest_files = [
                self._run.rows_of(other) for other in self._plan.cast(Role.TRAINER) if not other.fault
            ]
        return cheat

    def _address(self, actor: Actor) -> str:
        return self._run.home_of(actor).address()

    def _task(self) -> int | None:
        return latest_task_of(self._connection, self._address(self._plan.cast(Role.OWNER)[0]))

    def _view(self) -> TaskView:
        return TaskView(self._connection, self._task())
