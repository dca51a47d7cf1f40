"""A task's blobs: what each one says it is, who can read it, and how large it may be."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Protocol

import numpy as np

from fedledger.protocol.aggregation import Weights, aggregate, digest, moved, same_layout, weight_of
from fedledger.protocol.errors import BadBlob, FedledgerError
from fedledger.protocol.findings import MAX_FINDINGS_BYTES, Findings
from fedledger.protocol.history import History, Round
from fedledger.protocol.records import parse
from fedledger.protocol.spec import MAX_BLOB_BYTES, MAX_SPEC_BYTES, Spec
from fedledger.protocol.task import MAX_TRAINERS, NO_CID, Address, Cid, Summary
from fedledger.protocol.transcript import MAX_TRANSCRIPT_BYTES, Transcript
from fedledger.protocol.verdict import Reason, Verdict
from fedledger.runtime.recent_blobs import RecentBlobs
from fedledger.runtime.view import TaskView
from fedledger.storage import envelope
from fedledger.storage.encryption import SecretKey, decrypt, encrypt
from fedledger.storage.ipfs import MissingBlob, Tampered

SEALED_KEY_BYTES = 16_384
SPARE_KEY = "spare key"
MODEL: envelope.Label = {"kind": "model"}
_SMALL_BYTES = 2**17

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


def seal_with_spare(label: envelope.Label, tensors: Weights, recipients: Iterable[str]) -> bytes:
    seed = secrets.token_bytes(32)
    return seal(label, tensors | {SPARE_KEY: as_tensor(seed)}, [*recipients, SecretKey.from_seed(seed).recipient])


def as_tensor(content: bytes) -> np.ndarray:
    return np.frombuffer(content, dtype=np.uint8)


class TaskBlobs:
    def __init__(self, task: TaskRecord, fetch: Fetch, secret: SecretKey | None = None) -> None:
        self._task, self.fetch = task, fetch
        self._own_keys = [secret] if secret else []
        self._recent_models: dict[bytes, Weights] = {}
        # A verifier reads each update three times: as it comes, to judge it, and to merge it.
        self._small_update = lru_cache(MAX_TRAINERS)(self._open_update)

    @classmethod
    def of(cls, view: TaskView, secret: SecretKey | None = None) -> TaskBlobs:
        return cls(view, RecentBlobs(view.connection), secret)

    def label(self, kind: str) -> envelope.Label:
        return {"kind": kind, "task": self._task.scope}

    def update_label(self, round_number: int, sender: Address, base: bytes, is_step: bool = False) -> envelope.Label:
        """A step holds only the change, which a trainer can give without having read the model."""
        return self.label("step" if is_step else "update") | {
            "round": round_number,
            "sender": sender,
            "base": base.hex(),
        }

    @cached_property
    def spec(self) -> Spec:
        return parse(Spec, self.fetch(self._task.summary.terms.spec, MAX_SPEC_BYTES, None), "The task's spec")

    @cached_property
    def task_key(self) -> SecretKey:
        key = SecretKey.from_seed(self.sealed_key()["seed"].tobytes())
        if key.recipient != self._task.summary.approval.task_key:
            raise BadBlob(
                "The sealed key is not the one for which trainers encrypt. The auditor must reject this task."
            )
        return key

    def verification_set(self) -> Weights:
        return self._for_judges(self._task.summary.approval.verification_set, MAX_BLOB_BYTES, "verification set")

    def sealed_key(self) -> Weights:
        return self._for_judges(self._task.summary.approval.sealed_key, SEALED_KEY_BYTES, "key")

    def certification_copy(self) -> Weights:
        return self._for_judges(self._task.summary.approval.certification_copy, MAX_BLOB_BYTES, "certification set")

    def transcript(self, record: Round) -> Transcript | None:
        """None for a round of release 0.1.0, or one with no scores."""
        return (
            Transcript.decode(self.fetch(record.scores.messages, MAX_TRANSCRIPT_BYTES, None)) if record.scores else None
        )

    def ballots(self, record: Round) -> dict[int, Verdict]:
        """By verifier's seat."""
        if not record.ballots and (transcript := self.transcript(record)):
            record.ballots = transcript.verdicts
        return record.ballots

    def findings(self) -> Findings | None:
        ending = self._task.history.last("Certified", "Rejected")
        return self.findings_at(ending.args["report"]) if ending and ending.args["report"] != NO_CID else None

    def findings_at(self, cid: Cid) -> Findings:
        return parse(Findings, self.fetch(cid, MAX_FINDINGS_BYTES, None), "The auditor's findings")

    def sealed_code(self, findings: Findings) -> tuple[bytes, list[bytes]]:
        """The decision contract's code and its shards."""
        parts = self._certified(findings.code, self.label("code"))
        return parts.pop("runtime").tobytes(), [parts[str(index)].tobytes() for index in range(len(parts))]

    def certified_weights(self, findings: Findings, wanted: bytes) -> Weights:
        """A custom model's. Release 0.1.0 made no copy for the trainers."""
        if not findings.weights:
            return self.model(wanted)
        if digest(weights := self._certified(findings.weights, MODEL)) != wanted:
            raise BadBlob("The auditor's copy of the model holds other weights than it certified.")
        return weights

    def _certified(self, cid: str | None, label: envelope.Label) -> Weights:
        sealed = self.fetch(Cid(bytes.fromhex(cid or "")), MAX_BLOB_BYTES, None)
        try:
            plain = decrypt(sealed, self._own_keys)
        except BadBlob:
            plain = decrypt(sealed, [self.task_key])
        return envelope.unwrap(plain, label)

    def model(self, wanted: bytes, as_trainer: bool = False) -> Weights:
        """From any copy that has this digest. A trainer, `as_trainer`, reads with its own key."""
        if wanted in self._recent_models:
            return self._recent_models[wanted]
        failure: FedledgerError = MissingBlob(f"No copy of model {wanted.hex()} is on record.")
        for cid in self._task.history.copies(wanted):
            try:
                return self.remember(self.model_copy(cid, wanted, as_trainer), wanted)
            except (BadBlob, MissingBlob) as error:
                failure = error
        raise failure

    def model_copy(self, cid: Cid, wanted: bytes, as_trainer: bool = False, seconds: float | None = None) -> Weights:
        weights = self._open(
            cid, self.spec.blob_bytes, MODEL, self._own_keys if as_trainer else [self.task_key], seconds
        )
        if digest(weights) != wanted:
            raise BadBlob(f"A copy of model {wanted.hex()} holds other weights.")
        return weights

    def remember(self, model: Weights, its_digest: bytes) -> Weights:
        """Keeps the latest three: a verdict looks back one round, and an aggregate one ahead."""
        self._recent_models = dict([*self._recent_models.items(), (its_digest, model)][-3:])
        return model

    def update(self, record: Round, seat: int, base: bytes, seconds: float | None = None) -> Weights:
        offered, limit = record.updates[seat], self.spec.blob_bytes
        if offered.size is not None and offered.size > limit:
            raise BadBlob(f"An update is larger than the {limit:,} bytes that it can rightly take.")
        opened = self._small_update if limit <= _SMALL_BYTES else self._open_update
        return opened(self.fetch(offered.cid, limit, seconds), record.number, seat, base)

    def _open_update(self, sealed: bytes, round_number: int, seat: int, base: bytes) -> Weights:
        plain = decrypt(sealed, [self.task_key])
        labels = partial(self.update_label, round_number, self._task.summary.trainers[seat], base)
        is_step = plain.startswith(envelope.head(labels(is_step=True)))
        tensors, model = envelope.unwrap(plain, labels(is_step)), self.model(base)
        if not same_layout(model, tensors):
            raise BadBlob("An update's tensors are not those of the model.")
        return moved(model, dict.fromkeys(model, np.zeros(())), tensors) if is_step else tensors

    def readable_update(self, record: Round, seat: int, base: bytes, seconds: float | None = None) -> Weights | Reason:
        """The update, or why a verdict cannot judge it."""
        try:
            return self.update(record, seat, base, seconds)
        except MissingBlob, Tampered, envelope.NewerBlob:  # none of these need be its sender's doing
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

    def _for_judges(self, cid: Cid, limit: int, kind: str) -> Weights:
        """Each such blob holds a spare key to itself, which any reader can share with a member that lacks one."""
        sealed = self.fetch(cid, limit, None)
        try:
            plain = decrypt(sealed, self._own_keys)
        except BadBlob:
            plain = decrypt(sealed, [*self._own_keys, *self._shared_keys()])
        return envelope.unwrap(plain, self.label(kind))

    def _shared_keys(self) -> Iterator[SecretKey]:
        for event in self._task.history.named("KeysShared"):
            with suppress(BadBlob, MissingBlob):
                seeds = self._open(event.args["cid"], SEALED_KEY_BYTES, self.label("spare keys"), self._own_keys)
                yield from (SecretKey.from_seed(seed.tobytes()) for seed in seeds.values() if seed.nbytes == 32)

    def _open(
        self, cid: Cid, limit: int, label: envelope.Label, keys: list[SecretKey], seconds: float | None = None
    ) -> Weights:
        return envelope.unwrap(decrypt(self.fetch(cid, limit, seconds), keys), label)
