"""Puts a task on the chain, with its money in escrow."""

from pathlib import Path

from fedledger.coordinator.loop import keep_initial_model
from fedledger.coordinator.task_file import TaskFile
from fedledger.models.families import family_of
from fedledger.protocol.aggregation import Weights, digest, sketch
from fedledger.protocol.errors import BadOption, NotAllowed, TooLarge
from fedledger.protocol.spec import MAX_BLOB_BYTES, MAX_SPEC_BYTES, Spec
from fedledger.protocol.task import Phase
from fedledger.rules import standard
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView
from fedledger.storage.envelope import size_limit


def propose(connection: Connection, keys: Keys, task_file: TaskFile, code: Path | None = None) -> int:
    spec = task_file.spec()
    untrained = family_of(spec).learner(code).untrained
    initial = _inherited_model(connection, keys, spec) if spec.predecessor else untrained
    if (size := size_limit(initial)) > MAX_BLOB_BYTES:
        raise TooLarge(f"The model takes {size:,} bytes, and the limit is {MAX_BLOB_BYTES:,}. Use a smaller one.")
    recorded = {"initial_model": digest(initial).hex(), "blob_bytes": size, "rule": standard(task_file.rule)}
    recorded["untrained_sketch"] = sketch(untrained)
    content = spec.model_copy(update=recorded).model_dump_json().encode()
    if len(content) > MAX_SPEC_BYTES:
        raise TooLarge(f"The task's schema takes {len(content):,} bytes, and the limit is {MAX_SPEC_BYTES:,}.")
    keep_initial_model(connection.home, keys, initial)
    return connection.ledger.tasks.open_task(keys.account, task_file.terms.terms(connection.store.put(content)))


def _inherited_model(connection: Connection, keys: Keys, spec: Spec) -> Weights:
    view = TaskView(connection, spec.predecessor)
    if view.summary.owner != keys.address or view.progress.phase != Phase.CERTIFIED:
        raise NotAllowed(f"Only the owner of task {view.id} can start from its model, and only once that is certified.")
    blobs = TaskBlobs.of(view, keys.secret)
    if (spec.data, spec.model, spec.seed) != (blobs.spec.data, blobs.spec.model, blobs.spec.seed):
        raise BadOption(
            f"To start from the model of task {view.id}, keep its seed, [model] and [data]; or remove `predecessor`."
        )
    return blobs.model(view.progress.model_digest)
