"""A task's blobs: what each one says it is, who can read it, and how large it may be."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

import numpy as np

from fedledger.protocol.aggregation import Weights, aggregate, digest, same_layout, weight_of
from fedledger.protocol.errors import BadBlob, FedledgerError
from fedledger.protocol.findings import MAX_FINDINGS_BYTES, Findings
from fedledger.protocol.history import History, Round
from fedledger.protocol.records import parse
from fedledger.protocol.spec import MAX_BLOB_BYTES, MAX_SPEC_BYTES, Spec
from fedledger.protocol.task import MAX_TRAINERS, NO_CID, Address, Cid, Summary
from fedledger.protocol.verdict import Reason
from fedledger.runtime.connection import Connection
from fedledger.runtime.view import TaskView
from fedledger.storage import envelope
from fedledger.storage.encryption import SecretKey, decrypt, encrypt
from fedledger.storage.ipfs import MissingBlob, Tampered

SEALED_KEY_BYTES = 16_384
MODEL: envelope.Label = {"kind": "model"}

_SMALL_BLOB_BYTES = 32_768  # kept in memory for a round or so, since a verifier reads each update twice

Fetch = Callable[[Cid, int, float | None], bytes]
"""From a CID, a size limit and perhaps a time limit, to bytes that match the CID."""


class TaskRecord(Protocol):
    """A live view of a task, or the evidence in a bundle."""

    @property
    def scope(self) -> str: ...
    @property
    def summary(self) -> Summary: ...
    @property
    def history(self) -> History: ...


def seal(label: envelope.Label, tensors: Weights, recipients: Iterable[str]) -> bytes:
    return encrypt(envelope.wrap(label, tensors), recipients)


def as_tensor(content: bytes) -> np.ndarray:
    return np.frombuffer(content, dtype=np.uint8)


def pinning(connection: Connection) -> Fetch:
    """Pins whatever it reads, so that each member's node keeps what that member relied on."""
    recent: dict[Cid, bytes | None] = {}

    def fetch(cid: Cid, limit: int, seconds: float | None) -> bytes:
        blob = recent.get(cid)
        if blob is None or len(blob) > limit:
            try:
                blob = connection.store.get(cid, limit, seconds)
            except Tampered:  # this node's disk has spoilt its copy, and a peer may have a sound one
                connection.store.erase([cid])
                blob = connection.store.get(cid, limit, seconds)
        if cid not in recent:
            connection.store.pin(cid)
            recent[cid] = blob if len(blob) <= _SMALL_BLOB_BYTES else None
            if len(recent) > 2 * MAX_TRAINERS:
                del recent[next(iter(recent))]
        return blob

    return fetch


class TaskBlobs:
    def __init__(self, task: TaskRecord, fetch: Fetch, secret: SecretKey | None = None) -> None:
        self._task, self.fetch = task, fetch
        self._own_keys = [secret] if secret else []
        self._recent_models: dict[bytes, Weights] = {}

    @classmethod
    def of(cls, view: TaskView, secret: SecretKey | None = None) -> "TaskBlobs":
        return cls(view, pinning(view.connection), secret)

    def label(self, kind: str) -> envelope.Label:
        return {"kind": kind, "task": self._task.scope}

    def update_label(self, round_number: int, sender: Address, base: bytes) -> envelope.Label:
        return self.label("update") | {"round": round_number, "sender": sender, "base": base.hex()}

    @cached_property
    def spec(self) -> Spec:
        return parse(Spec, self.fetch(self._task.summary.terms.spec, MAX_SPEC_BYTES, None), "The task's spec")

    @cached_property
    def task_key(self) -> SecretKey:
        approval = self._task.summary.approval
        seed = self._open(approval.sealed_key, SEALED_KEY_BYTES, self.label("key"), self._own_keys)["seed"]
        key = SecretKey.from_seed(seed.tobytes())
        if key.recipient != approval.task_key:
            raise BadBlob(
                "The sealed key is not the one for which trainers encrypt. The auditor must reject this task."
            )
        return key

    def verification_set(self) -> Weights:
        cid = self._task.summary.approval.verification_set
        return self._open(cid, MAX_BLOB_BYTES, self.label("verification set"), self._own_keys)

    def findings(self) -> Findings | None:
        ending = self._task.history.last("Certified", "Rejected")
        return self.findings_at(ending.args["report"]) if ending and ending.args["report"] != NO_CID else None

    def findings_at(self, cid: Cid) -> Findings:
        return parse(Findings, self.fetch(cid, MAX_FINDINGS_BYTES, None), "The auditor's findings")

    def sealed_code(self, findings: Findings) -> tuple[bytes, list[bytes]]:
        """The decision contract's code and its shards."""
        parts = self._open(Cid(bytes.fromhex(findings.code or "")), MAX_BLOB_BYTES, self.label("code"), [self.task_key])
        return parts.pop("runtime").tobytes(), [parts[str(index)].tobytes() for index in range(len(parts))]

    def model(self, wanted: bytes, on_roster: bool = False) -> Weights:
        """From any copy that has this digest. A trainer, `on_roster`, reads with its own key."""
        if wanted in self._recent_models:
            return self._recent_models[wanted]
        failure: FedledgerError = MissingBlob(f"No copy of model {wanted.hex()} is on record.")
        for cid in self._task.history.copies(wanted):
            try:
                return self.remember(self.model_copy(cid, wanted, on_roster), wanted)
            except (BadBlob, MissingBlob) as error:
                failure = error
        raise failure

    def model_copy(self, cid: Cid, wanted: bytes, on_roster: bool = False, seconds: float | None = None) -> Weights:
        weights = self._open(
            cid, self.spec.blob_bytes, MODEL, self._own_keys if on_roster else [self.task_key], seconds
        )
        if digest(weights) != wanted:
            raise BadBlob(f"A copy of model {wanted.hex()} holds other weights.")
        return weights

    def remember(self, model: Weights, its_digest: bytes) -> Weights:
        """Keeps the latest three: a verdict looks back one round, and an aggregate one ahead."""
        self._recent_models = dict([*self._recent_models.items(), (its_digest, model)][-3:])
        return model

    def update(self, record: Round, seat: int, base: bytes, seconds: float | None = None) -> Weights:
        label = self.update_label(record.number, self._task.summary.trainers[seat], base)
        update = self._open(record.updates[seat].cid, self.spec.blob_bytes, label, [self.task_key], seconds)
        if not same_layout(self.model(base), update):
            raise BadBlob("An update's tensors are not those of the model.")
        return update

    def readable_update(self, record: Round, seat: int, base: bytes, seconds: float | None = None) -> Weights | Reason:
        """The update, or why a verdict cannot judge it."""
        try:
            return self.update(record, seat, base, seconds)
        except (MissingBlob, Tampered, envelope.NewerBlob):  # none of these need be its sender's doing
            return Reason.UNAVAILABLE
        except BadBlob:
            return Reason.MALFORMED

    def next_model(self, record: Round, base: bytes) -> Weights:
        """The round's aggregate. Only one update is in memory at a time."""
        model = self.model(base)
        if not record.verdict:
            return model
        rule, total = self.spec.rule.version, record.verdict.total
        weights = {seat: weight_of(entry, total, rule) for seat, entry in record.entries().items()}
        return aggregate(model, ((w, self.update(record, seat, base)) for seat, w in weights.items() if w), rule)

    def _open(
        self, cid: Cid, limit: int, label: envelope.Label, keys: list[SecretKey], seconds: float | None = None
    ) -> Weights:
        return envelope.unwrap(decrypt(self.fetch(cid, limit, seconds), keys), label)
