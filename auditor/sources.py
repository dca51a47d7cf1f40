"""Sets an audit up from the chain and IPFS."""

from fedledger.auditor.audit import Audit
from fedledger.auditor.evidence import Evidence, collect
from fedledger.protocol.errors import NotAllowed
from fedledger.runtime.blobs import pinning
from fedledger.runtime.home import Home
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView


def live_audit(view: TaskView, keys: Keys | None) -> Audit:
    """Anyone but the approving auditor gets the public checks, and keeps no copy of what it fetches."""
    evidence, home = collect(view), view.connection.home
    if keys and keys.address == evidence.auditor:
        # Pinning again what was erased on request would undo the request.
        fetch = view.connection.store.get if evidence.history.last("ErasureRequested") else pinning(view.connection)
        return Audit(evidence, fetch, keys.secret, home.node_config(view.id), sealed_holdout(home, evidence))
    return Audit(evidence, view.connection.store.get, None, home.node_config(view.id), None)


def own_audit(view: TaskView, keys: Keys) -> Audit:
    audit = live_audit(view, keys)
    if keys.address != audit.evidence.auditor:
        raise NotAllowed(
            f"Only the auditor that approved task {view.id} holds its keys, and that is not {keys.address}."
        )
    return audit


def sealed_holdout(home: Home, evidence: Evidence) -> bytes | None:
    path = home.certification_file(evidence.task, evidence.summary.approval.certification_set)
    return path.read_bytes() if path.exists() else None
