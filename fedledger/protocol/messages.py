"""What members sign and send each other in a round. A hub and the chain carry the same bytes."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from eth_hash.auto import keccak

from fedledger.protocol import signatures
from fedledger.protocol.errors import BadBlob
from fedledger.protocol.signatures import SIGNATURE_BYTES, Domain, words
from fedledger.protocol.task import MAX_TRAINERS, Address, Cid, Model, Named, Reason, Role, Step
from fedledger.protocol.verdict import Verdict

MAX_MESSAGE_BYTES = 8192

_TYPE = "Message(uint8 kind,uint256 task,uint256 round,bytes32 basis,bytes body)"
_HEAD = struct.Struct(f">BQH32s{SIGNATURE_BYTES}s")


class Kind(Named):
    """In a round's order: UPDATE, RECEIPT, COMMITMENT, BALLOT, SCORES and MODEL."""

    UPDATE = 0
    """A trainer's: the CID and the size of its update."""
    SCORES = 1
    """A verifier's: the hash of the tally, which it finds right."""
    MODEL = 2
    """The owner's or a verifier's: the next model's digest, and the CID of a copy."""
    RECEIPT = 3
    """A verifier's: the seats whose updates it holds. It also says that the verifier is there."""
    COMMITMENT = 4
    """A verifier's: a salted hash of its verdict, and the list of updates that it concerns."""
    BALLOT = 5
    """A verifier's: that verdict."""
    SUMMARY = 6
    """A trainer's, after certification: the CID of what it says of the model's results on its own rows."""


_BODY_BYTES = {
    Kind.UPDATE: range(64, 65),
    Kind.SCORES: range(32, 33),
    Kind.MODEL: range(64, 65),
    Kind.SUMMARY: range(32, 33),
    Kind.RECEIPT: range(32, 33),
    Kind.COMMITMENT: range(64, 32 * (MAX_TRAINERS + 2), 32),
    Kind.BALLOT: range(128, MAX_MESSAGE_BYTES // 2, 32),
}
AUTHORS = dict.fromkeys(Kind, (Role.VERIFIER,)) | {
    Kind.UPDATE: (Role.TRAINER,),
    Kind.SUMMARY: (Role.TRAINER,),
    Kind.MODEL: (Role.OWNER, Role.VERIFIER),
}


@dataclass(frozen=True)
class Message:
    kind: Kind
    step: Step
    body: bytes
    signature: bytes = b""

    def digest(self, domain: Domain) -> bytes:
        return domain.digest(_TYPE, self.kind, self.step.task, self.step.round, self.step.basis, keccak(self.body))

    def signed(self, domain: Domain, key: bytes) -> Self:
        return replace(self, signature=signatures.sign(key, self.digest(domain)))

    def signer(self, domain: Domain) -> Address | None:
        return signatures.signer_of(self.digest(domain), self.signature)

    def encode(self) -> bytes:
        return _HEAD.pack(self.kind, self.step.task, self.step.round, self.step.basis, self.signature) + self.body

    @classmethod
    def decode(cls, content: bytes) -> Message:
        body = content[_HEAD.size :]
        if not body or len(body) not in _BODY_BYTES.get(content[0], ()):  # type: ignore[call-overload]
            raise BadBlob("These bytes are no message of a round.")
        kind, task, number, basis, signature = _HEAD.unpack_from(content)
        return cls(Kind(kind), Step(task, number, basis), body, signature)

    @property
    def words(self) -> list[bytes]:
        return [self.body[at : at + 32] for at in range(0, len(self.body), 32)]


@dataclass(frozen=True, order=True)
class Offered:
    """A trainer's update, as it signed it. With the size in it, no hub can make an honest update look oversized."""

    cid: Cid
    size: int

    def body(self) -> bytes:
        return words(self.cid, self.size)

    @classmethod
    def of(cls, message: Message) -> Offered:
        return cls(Cid(message.body[:32]), int.from_bytes(message.body[32:]))


Listing = tuple[bytes, ...]
"""The updates that a round judges, in seat order, each as `listed` names it."""


@lru_cache(maxsize=4 * MAX_TRAINERS)  # a verifier looks at its whole list again whenever a message comes
def listed(seat: int, update: Message) -> bytes:
    return bytes([seat]) + keccak(update.body)[1:]


@dataclass(frozen=True)
class Commitment:
    sealed: bytes
    listing: Listing

    def body(self) -> bytes:
        return words(self.sealed, *self.listing)

    @classmethod
    def of(cls, message: Message) -> Commitment:
        sealed, *listing = message.words
        return cls(sealed, tuple(listing))


@dataclass(frozen=True)
class Ballot:
    salt: bytes
    witnessed: int
    """The verifiers whose commitments its own had seen when it opened this."""
    verdict: Verdict

    def commitment(self, seat: int, listing: Listing) -> Commitment:
        """The seat is in it, so that a copied commitment cannot be opened."""
        return Commitment(keccak(words(seat, self.salt, *self.verdict.words())), listing)

    def body(self, listing: Listing) -> bytes:
        return words(_hash_of(listing), self.salt, self.witnessed, *self.verdict.words())

    @classmethod
    def of(cls, message: Message, listing: Listing) -> Ballot | None:
        """None unless it is a verdict on that list."""
        subject, salt, witnessed, *packed = message.words
        if subject != _hash_of(listing) or len(packed) != len(listing) // 8 + 1:
            return None
        verdict = Verdict.from_words([int.from_bytes(word) for word in packed], len(listing))
        is_sound = all(entry.reason <= Reason.MALFORMED for entry in verdict.entries)
        return cls(salt, int.from_bytes(witnessed), verdict) if is_sound else None


def model_of(message: Message) -> Model:
    return Model(message.body[:32], Cid(message.body[32:]))


def model_body(model: Model) -> bytes:
    return words(model.digest, model.cid)


def _hash_of(listing: Iterable[bytes]) -> bytes:
    return keccak(b"".join(listing))
