"""Each party's steps in a simulation. They call what the role commands call, and each can safely be repeated."""

import json
from dataclasses import replace

import safetensors.numpy

from fedledger.auditor.approval import approve
from fedledger.auditor.loop import DecidingAuditorLoop
from fedledger.coordinator.loop import OwnerLoop
from fedledger.coordinator.proposing import draft
from fedledger.coordinator.publishing import certified_weights, publish
from fedledger.files import write_private
from fedledger.participant import membership
from fedledger.protocol.task import Admission, Phase, Policy, Role
from fedledger.protocol.units import WHOLE
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.role_loop import RoleLoop
from fedledger.runtime.view import TaskView, latest_task_of
from fedledger.simulation import cheats
from fedledger.simulation.baselines import baselines
from fedledger.simulation.plan import Party, Run
from fedledger.trainer import joining
from fedledger.trainer.loop import TrainerLoop
from fedledger.verifier import joining as verifier
from fedledger.verifier.loop import VerifierLoop

_ABSENT = ("silent", "verifier-silent", "owner-absent")


class Steps:
    def __init__(self, run: Run, party: Party | None, connection: Connection, keys: Keys) -> None:
        """No party means the auditor."""
        self._run, self._plan, self._party, self._connection, self._keys = run, run.plan, party, connection, keys

    def register(self) -> None:
        assert self._party
        # Each run has new keys, and a consortium's names are unique.
        name = self._party.name + f", run {self._run.directory.name}" * (self._run.directory.name != "1")
        membership.register(self._connection, self._keys, name, self._party.role)

    def admit(self) -> None:
        consortium, request, terms = self._connection.ledger.consortium, self._plan.request, self._plan.task.terms
        honest = sum(1 for party in self._plan.with_role(Role.TRAINER) if not party.fault)
        policy = replace(
            Policy(),
            min_trainers=min(Policy.min_trainers, honest),
            min_verifiers=min(Policy.min_verifiers, terms.verifiers),
            min_phase_seconds=min(Policy.min_phase_seconds, terms.phase_seconds),
            max_epsilon=int(1000 * terms.epsilon) and max(Policy.max_epsilon, int(1000 * terms.epsilon)),
            min_quality=round(WHOLE * request.min_quality),
            min_robustness=round(WHOLE * request.min_robustness),
            max_group_gap=round(WHOLE * request.max_group_gap),
        )
        if consortium.policy_in_force() != policy:
            consortium.set_policy(policy).send(self._keys.account)
        for account in map(self._address, self._plan.parties):
            if consortium.participant(account).admission != Admission.ADMITTED:
                consortium.set_admitted(account, True).send(self._keys.account)

    def propose(self) -> None:
        if not self._task():
            task, panel = self._plan.task, tuple(map(self._address, self._plan.with_role(Role.VERIFIER)))
            task = task.model_copy(update={"terms": task.terms.model_copy(update={"panel": panel})})
            draft(self._connection, self._keys, task, self._plan.request.node.code).propose(self._keys)

    def approve(self) -> None:
        if (view := self._view()).progress.phase == Phase.PROPOSED:
            verifiers = [self._address(party) for party in self._plan.with_role(Role.VERIFIER)]
            verification, certification = map(self._run.auditor_rows, ("verification", "certification"))
            approve(view, self._keys, verifiers, verification, certification, self._run.node_of(None))

    def join(self) -> None:
        assert self._party
        if (view := self._view()).progress.phase != Phase.ENROLLING or view.member(self._keys.address).staked:
            return
        node = self._run.node_of(self._party)
        if self._party.role == Role.VERIFIER:
            verifier.join(view, self._keys, node)
        else:
            joining.join(view, self._keys, node, node.data)

    def take_part(self) -> None:
        if not (self._party and self._party.fault in _ABSENT):
            self._role().run()

    def leave(self) -> None:
        assert self._party
        view = self._view()
        if (
            self._party.role == Role.OWNER
            and self._party.fault not in _ABSENT
            and view.progress.phase == Phase.CERTIFIED
        ):
            publish(view, self._keys)
            if self._plan.request.node.code:
                write_private(self._run.weights_file, safetensors.numpy.save(certified_weights(view, self._keys)))
        membership.withdraw(view, self._keys)

    def compare(self) -> None:
        write_private(self._run.file("baselines.json"), json.dumps(baselines(self._run)))

    def _role(self) -> RoleLoop:
        party, seat = self._party, (self._connection, self._keys, self._view().id)
        if party is None:
            return DecidingAuditorLoop(*seat)
        if party.role == Role.OWNER:
            return cheats.CheatingOwner(*seat) if party.fault else OwnerLoop(*seat)
        if party.role == Role.VERIFIER:
            return cheats.CheatingVerifier(*seat, party.fault) if party.fault else VerifierLoop(*seat)
        trainer = cheats.CheatingTrainer(*seat, party.fault, self._run) if party.fault else TrainerLoop(*seat)
        trainer.noise_secret = self._run.noise_secret(party)
        return trainer

    def _address(self, party: Party) -> str:
        return self._run.home_of(party).address()

    def _task(self) -> int | None:
        return latest_task_of(self._connection, self._address(self._plan.with_role(Role.OWNER)[0]))

    def _view(self) -> TaskView:
        return TaskView(self._connection, self._task())
