"""What anyone with a home can do, whatever its role."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.arguments import PathLike, absolute
from fedledger.participant import key_changes, membership
from fedledger.participant.checkup import Finding, examine, finding
from fedledger.participant.session import Session
from fedledger.participant.status import Status, status_of
from fedledger.protocol.errors import BadOption
from fedledger.protocol.task import NO_ADDRESS, Address
from fedledger.protocol.units import Currency
from fedledger.runtime import keys as key_files
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.view import TaskView, latest_task_of

if TYPE_CHECKING:
    from fedledger.predicting.model import Model


class Participant(Session):
    """A home's key, and its view of the consortium. Each role's class has these methods too.

    Example:
        with fedledger.Participant("clinic") as clinic:
            if clinic.status().contract:
                answers = clinic.model().predict("new-patients.csv")
    """

    @property
    def address(self) -> Address:
        """By which the consortium knows this member: the address of its first key. It needs no password."""
        return self._home.address()

    @property
    def key_address(self) -> Address:
        """The address of its present key, which pays its stakes. It needs no password."""
        return self._home.key_address()

    @property
    def currency(self) -> Currency:
        """What the consortium pays in."""
        with self._connected() as connection:
            return connection.currency

    def create_key(self) -> Address:
        """Makes the home's key, in a keystore file under the password, and returns its address."""
        self._keys = key_files.create(self._home, self._password)
        return self._keys.address

    def change_password(self, new_password: str | Path | Callable[[], str]) -> None:
        """Puts the key file under another password. A development key gets its first, and becomes a real one.

        Args:
            new_password: Of 8 characters or more; or the path of a file that holds it, or a function that asks for it.
        """
        keys = replace(self._keys, development=False)
        if not isinstance(new_password, str):
            new_password = key_files.read_password(new_password) if isinstance(new_password, Path) else new_password()
        key_files.save(keys, self._home.key_file, new_password)
        self._keys, self._given_password = keys, new_password

    def rotate_keys(self, *, signing: bool = True, encryption: bool = True) -> Address:
        """Replaces this member's keys, and returns the signing key's address. Then back up key.json again.

        Args:
            signing: Whether to replace the key that signs. Its coin and tokens move to the new one.
            encryption: Whether to replace the key for which others encrypt. The home still opens older blobs.
        """
        if not (signing or encryption):
            raise BadOption("There is nothing to do without `signing` or `encryption`.")
        with self._signing() as (connection, keys):
            self._keys = key_changes.rotate(connection, keys, self._password, signing, encryption)
            connection.hubs.renew_access()
            return self._keys.account.address

    def set_recovery(self, address: str | None) -> None:
        """Names the address that may replace this member's key if it is lost. While there is one, no auditor may.

        Args:
            address: Of a key that is kept elsewhere. With None, the auditors may again.
        """
        with self._signing() as (connection, keys):
            connection.ledger.consortium.set_recovery(checked_address(address or NO_ADDRESS)).send(keys.account)

    def offer_key(self, member: str, key: str | None, *, consortium: PathLike | None = None) -> int:
        """Offers a member's place to a new key, as its recovery address or an auditor. Returns when that can take it.

        The time is a Unix time, 7 days ahead. Until then the member's own key can withdraw the offer.

        Args:
            member: Its name or its address.
            key: The new key's address. None withdraws the offer.
            consortium: The consortium's file, if this home has none yet.
        """
        self._adopt(consortium)
        with self._signing() as (connection, keys):
            (account,), contract = membership.named(connection, [member]), connection.ledger.consortium
            contract.offer_key(account, checked_address(key or NO_ADDRESS)).send(keys.account)
            return contract.key_offer(account).ready_at

    def take_key(self, member: str, *, consortium: PathLike | None = None) -> Address:
        """Makes this home's key that of a member whose place was offered to it, and returns the member's address.

        Args:
            member: Its name or its address.
            consortium: The consortium's file, if this home has none yet.
        """
        self._adopt(consortium)
        with self._signing() as (connection, keys):
            self._keys = key_changes.take(connection, keys, self._password, *membership.named(connection, [member]))
            return self._keys.address

    def doctor(self) -> list[Finding]:
        """Says what is wrong with this home's key, connection, clock, admission or funds."""
        found = [finding("key", lambda: f"It opens, and is that of {self._keys.address}.")]
        found.append(finding("consortium", lambda: f"Its tasks are at {self._home.consortium().tasks}."))
        if all(one.fine for one in found):
            with self._signing() as (connection, keys):
                found += examine(connection, keys)
        return found

    def status(self, task: int | None = None) -> Status:
        """Says what a task is waiting for, and from whom.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
        """
        own = self._home.address_if_any()
        with self._connected() as connection:
            chosen = latest_task_of(connection, own) if own and task is None else task
            return status_of(TaskView(connection, chosen), own)

    def model(self, task: int | None = None, *, code: PathLike | None = None) -> "Model":
        """Returns a task's certified model, and raises ModelStopped if an auditor has stopped it.

        One that is not published takes the key of its owner, a judge, or a trainer that had an update accepted.

        Args:
            task: The task's number. By default the latest published one's, or else this key's latest certified one.
            code: The file that defines a custom model. By default the one that this home joined with.
        """
        from fedledger.predicting.published import latest_model  # pandas is slow to import, and most methods need none

        with self._connected() as connection:
            if task is None:
                task = latest_model(connection) or latest_model(connection, self._home.address_if_any())
            return self._model(TaskView(connection, task), code)

    def export_model(self, file: PathLike, task: int | None = None) -> int:
        """Writes a certified model as `Model.save` does, and returns the task's number.

        Args:
            file: Its name ends in .zip, .onnx, .csv or .svg.
            task: The task's number. By default that of the latest model that is published, or that this key worked on.
        """
        from fedledger.predicting.published import latest_model

        with self._connected() as connection:
            chosen = latest_model(connection, self._home.address_if_any()) if task is None else task
            (model := self._model(TaskView(connection, chosen), None)).save(file)
            return model.task

    def _model(self, view: TaskView, code: PathLike | None) -> "Model":
        from fedledger.predicting.published import fetch_model

        secret = (lambda: self._keys.secret) if self._home.key_file.exists() else None
        return fetch_model(view, self._connected, secret, absolute(code) or self._home.node_config(view.id).code)

    def unpin(self, task: int | None = None) -> membership.Erasure:
        """Deletes the updates of every trainer that has asked for it, from the hubs and this home's own IPFS node.

        Args:
            task: The task's number. By default the latest.
        """
        with self._reading(task) as view:
            return membership.honour_erasures(view)
