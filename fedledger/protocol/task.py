"""The contracts' records, field for field. Types.sol explains each field."""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NewType

from fedledger.protocol.units import ETHER, WHOLE

DEFAULT_EPSILON = 8
DEFAULT_WAIT_SECONDS = 86_400
DEFAULT_KEPT_SHARE = 0.2
MAX_TRAINERS = 128
MAX_VERIFIERS = 15
MAX_ROUNDS = 10_000
EMBEDDED_CHAIN_ID = 7_331_001
NO_DIGEST = bytes(32)
AMOUNTS = ("round_reward", "verifier_fee", "trainer_stake", "verifier_stake", "owner_bond")
"""Of a task's terms. The policy has a minimum for each."""

GAPS = ("max_group_gap", "max_error_gap", "max_selection_gap")
"""The policy's bounds on the differences between groups."""
_ENTRY = struct.Struct(">BBHH32s")

Address = str
NO_ADDRESS = "0x" + "00" * 20
Cid = NewType("Cid", bytes)
"""The SHA-256 digest inside a dag-pb CID, which is all that the chain stores of it."""

NO_CID = Cid(NO_DIGEST)


class Named(IntEnum):
    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Role(Named):
    NONE = 0
    OWNER = 1
    TRAINER = 2
    VERIFIER = 3
    AUDITOR = 4


class Admission(Named):
    UNKNOWN = 0
    REQUESTED = 1
    ADMITTED = 2
    SUSPENDED = 3
    REFUSED = 4


class Phase(Named):
    NONE = 0
    PROPOSED = 1
    ENROLLING = 2
    TRAIN = 3
    AGGREGATE = 4
    REVIEW = 5
    CERTIFIED = 6
    REJECTED = 7
    EXPIRED = 8
    CANCELLED = 9

    @property
    def ended(self) -> bool:
        return self >= Phase.CERTIFIED

    @property
    def is_training(self) -> bool:
        return self in (Phase.TRAIN, Phase.AGGREGATE)


class Standing(Named):
    GOOD = 0
    PUNISHED = 1
    APPEALED = 2
    SLASHED = 3


class Change(Named):
    ADD_AUDITOR = 0
    REMOVE_AUDITOR = 1
    SET_TREASURY = 2
    REASSIGN_TASK = 3


class Reason(Named):
    """Why an update got its score, mildest first."""

    ACCEPTED = 0
    UNAVAILABLE = 1
    NO_WORK = 2
    OPPOSED = 3
    DUPLICATE = 4
    UNUSUAL_INPUTS = 5
    UNHELPFUL = 6
    HARMFUL = 7
    POISONED = 8
    MALFORMED = 9


class ModelStatus(Named):
    ACTIVE = 0
    SUSPENDED = 1
    REVOKED = 2


@dataclass(frozen=True)
class Participant:
    admission: Admission
    roles: int
    reputation: int
    key: Address
    recovery: Address
    name: str
    encryption_key: str

    @property
    def role_names(self) -> list[str]:
        return [role.words for role in Role if has_seat(self.roles, role)]


@dataclass(frozen=True)
class KeyOffer:
    key: Address
    ready_at: int


@dataclass(frozen=True)
class Invitation:
    roles: int
    expiry: int
    name: str


@dataclass(frozen=True)
class Motion:
    ready_at: int
    vetoed: bool
    backers: tuple[Address, ...]


@dataclass(frozen=True)
class Hub:
    operator: Address
    url: str
    certificate: bytes


@dataclass(frozen=True)
class Policy:
    min_round_reward: int = ETHER // 100
    min_verifier_fee: int = ETHER // 1000
    min_trainer_stake: int = ETHER
    min_verifier_stake: int = ETHER
    min_owner_bond: int = ETHER
    min_trainers: int = 3  # two could each derive the other's update from the global model
    min_verifiers: int = 3
    min_reputation: int = -25  # one punishment is 50, one paid round 1
    min_phase_seconds: int = 60
    review_seconds: int = 14 * 24 * 3600
    max_epsilon: int = 1000 * DEFAULT_EPSILON
    min_quality: int = 0
    max_group_gap: int = WHOLE
    min_robustness: int = 0
    text: Cid = NO_CID
    max_error_gap: int = WHOLE
    max_selection_gap: int = WHOLE


@dataclass(frozen=True)
class Terms:
    spec: Cid
    round_reward: int
    verifier_fee: int
    rounds: int
    verifiers: int
    trainers_to_start: int
    phase_seconds: int
    trainer_stake: int
    verifier_stake: int
    enrol_seconds: int
    epsilon: int
    owner_bond: int
    wait_seconds: int = DEFAULT_WAIT_SECONDS
    names_trainers: bool = False

    @property
    def is_paid(self) -> bool:
        return any(getattr(self, name) for name in AMOUNTS)

    @property
    def escrow(self) -> int:
        return self.rounds * (self.round_reward + self.verifiers * self.verifier_fee)

    def stake(self, role: Role) -> int:
        return {Role.OWNER: self.owner_bond, Role.TRAINER: self.trainer_stake, Role.VERIFIER: self.verifier_stake}[role]


@dataclass(frozen=True)
class Approval:
    sealed_key: Cid
    verification_set: Cid
    certification_set: bytes
    task_key: str
    certification_copy: Cid = NO_CID


@dataclass(frozen=True)
class Measures:
    quality: int
    group_gap: int
    robustness: int
    error_gap: int = WHOLE
    selection_gap: int = WHOLE


@dataclass(frozen=True)
class Summary:
    owner: Address
    auditor: Address
    unspent: int
    policy_version: int
    proposed_at: int
    code_hash: bytes
    terms: Terms
    approval: Approval
    trainers: tuple[Address, ...]
    verifiers: tuple[Address, ...]


@dataclass(frozen=True)
class Progress:
    phase: Phase
    round: int
    deadline: int
    trainer_quorum: int
    majority: int
    trained: bool
    fees_due: int
    panel: int
    eligible: int
    enrolled: int
    awaited: int
    returning: int
    accepted: int
    model_digest: bytes
    scores_hash: bytes

    def step(self, task: int) -> Step:
        return Step(task, self.round, self.scores_hash if self.phase == Phase.AGGREGATE else self.model_digest)


@dataclass(frozen=True)
class Member:
    role: Role
    seat: int
    staked: bool
    expelled: bool
    standing: Standing
    strikes: int
    misses: int
    awaited_from: int
    paid_rounds: int
    case_deadline: int
    earned: int


@dataclass(frozen=True)
class Step:
    """Half a round. Its basis is the standing model's digest, and then the hash of the scores."""

    task: int
    round: int
    basis: bytes


@dataclass(frozen=True)
class Judged:
    seat: int
    reason: Reason
    score: int
    weight: int
    cid: Cid

    def packed(self) -> bytes:
        return _ENTRY.pack(*vars(self).values())


@dataclass(frozen=True)
class Accusation:
    size: int
    signature: bytes


@dataclass(frozen=True)
class Scores:
    total: int
    near: int
    messages: Cid
    packed_entries: bytes
    accusations: tuple[Accusation, ...]

    @property
    def entries(self) -> list[Judged]:
        unpacked = _ENTRY.iter_unpack(self.packed_entries)
        return [Judged(seat, Reason(reason), *others) for seat, reason, *others in unpacked]


@dataclass(frozen=True)
class Model:
    digest: bytes
    cid: Cid


def data_commitment(salt: bytes, file_hash: bytes) -> bytes:
    """Salted, so that nobody can test a guess at a file against the chain."""
    return hashlib.sha256(salt + file_hash).digest()


def has_seat(bitmap: int, seat: int) -> bool:
    return bool(bitmap >> seat & 1)


def seats(bitmap: int) -> list[int]:
    return [seat for seat in range(bitmap.bit_length()) if has_seat(bitmap, seat)]


def bitmap_of(taken: Iterable[int]) -> int:
    return sum({1 << seat for seat in taken})
