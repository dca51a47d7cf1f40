"""Passing the keys to a task's blobs on, to a member that may read them and has a new key."""

from contextlib import suppress

from fedledger.protocol.errors import BadBlob, NotAllowed
from fedledger.protocol.task import Address, Role
from fedledger.runtime.blobs import SPARE_KEY, TaskBlobs, seal
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView


def share(view: TaskView, keys: Keys, account: Address) -> None:
    """Each role gets only what it was given when the task was approved."""
    blobs, role = TaskBlobs.of(view, keys.secret), view.member(account).role
    parts = [blobs.sealed_key, blobs.verification_set, blobs.certification_copy]
    count = len(parts) if account == view.summary.auditor else {Role.OWNER: 1, Role.VERIFIER: 2}.get(role, 0)
    if not count or view.member(account).expelled:
        raise NotAllowed(f"{account} is not the auditor, the owner or a verifier of task {view.id}.")
    seeds = {}
    for part in parts[:count]:
        with suppress(BadBlob):
            seeds[part.__name__] = part()[SPARE_KEY]
    if not seeds:
        raise NotAllowed(f"This home has no key to the blobs of task {view.id}.")
    blob = seal(blobs.label("spare keys"), seeds, view.connection.recipients(account))
    view.tasks.board.share_keys(view.id, view.connection.store.put(blob)).send(keys.account)
