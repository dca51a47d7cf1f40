"""The auditor's commands about members, and about the changes that take most auditors or a delay."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from fedledger.arguments import Names, PathLike, as_names
from fedledger.files import write_private
from fedledger.participant import key_sharing
from fedledger.participant.member import Member
from fedledger.participant.membership import Registration, named, participants
from fedledger.protocol.consortium_file import InvitationFile
from fedledger.protocol.errors import BadOption, NotAllowed
from fedledger.protocol.signatures import address_of
from fedledger.protocol.task import Address, Admission, Change, Invitation, Role
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys

_INVITATION_SECONDS = 14 * 86_400


@dataclass(frozen=True)
class Vote:
    """Whether a change about an `address` has `passed`. If not, it passes with most of the auditors.

    Unless it is `vetoed`, one of them is also enough from the Unix time `ready_at` on, for 7 days.
    """

    address: Address
    passed: bool
    vetoed: bool = False
    ready_at: int | None = None


class MemberCommands(Member):
    def participants(self) -> list[Registration]:
        """Lists all who have registered. It needs no password."""
        with self._connected() as connection:
            return [Registration.of(*record) for record in participants(connection).items()]

    def invite(
        self,
        *,
        trainers: Names | None = None,
        verifiers: Names | None = None,
        owners: Names | None = None,
        folder: PathLike = "invitations",
    ) -> dict[str, Path]:
        """Writes an invitation for each organisation, and returns their paths by name.

        Whoever gives one to `register` first, within 14 days, is admitted under that name. So send each privately.

        Args:
            trainers: The organisations' names, as are `verifiers` and `owners`.
            folder: Where to write them.
        """
        wanted = {Role.TRAINER: trainers, Role.VERIFIER: verifiers, Role.OWNER: owners}
        guests = [(name, role) for role, names in wanted.items() for name in as_names(names)]
        paths = {
            name: Path(folder) / f"{re.sub(r'[^_0-9a-z]+', '-', name.lower()).strip('-') or n}.json"
            for n, (name, _) in enumerate(guests, 1)
        }
        if not guests or len(set(paths.values())) < len(guests):
            raise BadOption("Name each organisation once, as one of the `trainers`, `verifiers` or `owners`.")
        if taken := [path for path in paths.values() if path.exists()]:
            raise BadOption(f"{taken[0]} exists, and is left as it is. Remove it, or name another `folder`.")
        with self._signing() as (connection, keys):
            ledger = connection.ledger
            for name, role in guests:
                key, offer = (
                    secrets.token_bytes(32),
                    Invitation(1 << role, ledger.tasks.clock() + _INVITATION_SECONDS, name),
                )
                ledger.consortium.invite(address_of(key), offer).send(keys.account)
                invitation = InvitationFile(**self._home.consortium().model_dump(), invitation=key.hex())
                write_private(paths[name], invitation.model_dump_json(indent=1))
        return paths

    def admit(self, addresses: Names) -> None:
        """Admits participants, or lifts their suspension. Confirm each address with its organisation first.

        Args:
            addresses: One address, or several.
        """
        with self._signing() as (connection, keys):
            for account in named(connection, as_names(addresses)):
                connection.ledger.consortium.set_admitted(account, True).send(keys.account)

    def refuse(self, address: str) -> None:
        """Refuses a request for admission. Its sender may register again, with another name.

        Args:
            address: The participant's.
        """
        self._keep_out(address, Admission.REQUESTED)

    def suspend_participant(self, address: str) -> None:
        """Keeps a member out of its running tasks, further ones and the hubs, until it is admitted again.

        Args:
            address: The member's, or its name.
        """
        self._keep_out(address, Admission.ADMITTED, Admission.REQUESTED, Admission.SUSPENDED)

    def restore(self, member: str) -> Registration:
        """Lifts a member's reputation to zero, if it is lower, so that it can enter tasks again.

        Args:
            member: Its name or its address.
        """
        with self._signing() as (connection, keys):
            (account,), consortium = named(connection, [member]), connection.ledger.consortium
            consortium.restore_reputation(account).send(keys.account)
            return Registration.of(account, consortium.participant(account))

    def appoint(self, address: str, *, remove: bool = False, veto: bool = False) -> Vote:
        """Backs making a key an auditor of the consortium.

        Args:
            address: The key's, or a multi-signature contract's.
            remove: Whether to back removing it instead. The last auditor stays.
            veto: Whether to object to that change instead.
        """
        with self._signing() as (connection, keys):
            change = Change.REMOVE_AUDITOR if remove else Change.ADD_AUDITOR
            return _vote(connection, keys, change, named(connection, [address])[0], 0, veto)

    def treasury(self, address: str, *, veto: bool = False) -> Vote:
        """Backs sending slashed stakes to another address.

        Args:
            address: It cannot be an auditor's.
            veto: Whether to object to that change instead.
        """
        with self._signing() as (connection, keys):
            return _vote(connection, keys, Change.SET_TREASURY, named(connection, [address])[0], 0, veto)

    def hand_over(self, task: int, auditor: str, *, veto: bool = False) -> Vote:
        """Makes another auditor a task's, with its keys and sets.

        Unless the task's own auditor does so, it takes a vote.

        Args:
            task: The task's number.
            auditor: The new one's name or address.
            veto: Whether to object to that change instead.
        """
        with self._acting(task) as (view, keys):
            (account,) = named(view.connection, [auditor])
            if veto or view.summary.auditor != keys.address:
                return _vote(view.connection, keys, Change.REASSIGN_TASK, account, task, veto)
            if not view.connection.identity(account).encryption_key:
                raise NotAllowed(f"{account} must first register as an auditor, so that it has an encryption key.")
            view.tasks.hand_over(task, account).send(keys.account)
            view.refresh(afresh=True)
            key_sharing.share(view, keys, account)
            return Vote(account, passed=True)

    def _keep_out(self, address: str, *expected: Admission) -> None:
        with self._signing() as (connection, keys):
            (account,), consortium = named(connection, [address]), connection.ledger.consortium
            if (admission := consortium.participant(account).admission) not in expected:
                raise NotAllowed(f"This cannot be done while the admission of {account} is {admission.words}.")
            consortium.set_admitted(account, False).send(keys.account)


def _vote(connection: Connection, keys: Keys, change: Change, account: Address, task: int, veto: bool) -> Vote:
    consortium = connection.ledger.consortium
    receipt = (consortium.veto if veto else consortium.back)(change, account, task).send(keys.account)
    if any(event.name == "MotionPassed" for event in consortium.emitted(receipt)):
        return Vote(account, passed=True)
    motion = consortium.motion(change, account, task)
    return Vote(account, False, motion.vetoed, motion.ready_at)
