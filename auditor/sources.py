"""Sets an audit up from the chain and IPFS."""

from contextlib import suppress

from fedledger.auditor.audit import Audit
from fedledger.auditor.evidence import collect
from fedledger.protocol.errors import BadBlob, NotAllowed
from fedledger.protocol.task import NO_CID
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.keys import Keys
from fedledger.runtime.recent_blobs import RecentBlobs
from fedledger.runtime.view import TaskView
from fedledger.storage.encryption import decrypt, encrypt
from fedledger.storage.ipfs import MissingBlob, Tampered


def live_audit(view: TaskView, keys: Keys | None) -> Audit:
    """Anyone but the task's auditor gets the public checks, and keeps no copy of what it fetches."""
    evidence, connection = collect(view), view.connection
    node = connection.home.node_config(view.id)
    if not keys or keys.address != evidence.auditor:
        return Audit(evidence, connection.store.get, None, node, None)
    # A key that cannot open the task's would make every honest round look wrong.
    try:
        with suppress(MissingBlob, Tampered):
            TaskBlobs(view, connection.store.get, keys.secret).sealed_key()
    except BadBlob:
        raise NotAllowed(
            f"This auditor's key does not open the blobs of task {view.id}. Another auditor, or one of the task's "
            "verifiers, gives it their keys with `share-keys`."
        ) from None
    # Pinning again what was erased on request would undo the request.
    fetch = connection.store.get if evidence.history.last("ErasureRequested") else RecentBlobs(connection)
    return Audit(evidence, fetch, keys.secret, node, sealed_holdout(view, keys))


def own_audit(view: TaskView, keys: Keys) -> Audit:
    audit = live_audit(view, keys)
    if keys.address != audit.evidence.auditor:
        raise NotAllowed(f"Only the auditor of task {view.id} may do this, and that is not {keys.address}.")
    return audit


def sealed_holdout(view: TaskView, keys: Keys) -> bytes | None:
    """The certification set, encrypted for this key: from the home, or else from the auditors' copy."""
    approval = view.summary.approval
    with suppress(BadBlob, OSError):
        sealed = view.connection.home.certification_file(view.id, approval.certification_set).read_bytes()
        decrypt(sealed, [keys.secret])
        return sealed
    if approval.certification_copy != NO_CID:
        with suppress(BadBlob, MissingBlob):
            return encrypt(
                TaskBlobs.of(view, keys.secret).certification_copy()["set"].tobytes(), [keys.secret.recipient]
            )
    return None
