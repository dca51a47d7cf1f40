"""The contracts' records, field for field. Types.sol explains each field."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from typing import NewType

from fedledger.protocol.units import ETHER, WHOLE

DEFAULT_EPSILON = 8
MAX_TRAINERS = 128
MAX_VERIFIERS = 15
MAX_ROUNDS = 10_000
EMBEDDED_CHAIN_ID = 7_331_001
NO_DIGEST = bytes(32)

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


class Phase(Named):
    NONE = 0
    PROPOSED = 1
    ENROLLING = 2
    TRAIN = 3
    COMMIT = 4
    REVEAL = 5
    AGGREGATE = 6
    REVIEW = 7
    CERTIFIED = 8
    REJECTED = 9
    EXPIRED = 10

    @property
    def ended(self) -> bool:
        return self >= Phase.CERTIFIED


class Standing(Named):
    GOOD = 0
    PUNISHED = 1
    APPEALED = 2
    SLASHED = 3


class ModelStatus(Named):
    ACTIVE = 0
    SUSPENDED = 1
    REVOKED = 2


@dataclass(frozen=True)
class Participant:
    admission: Admission
    roles: int
    reputation: int
    name: str
    encryption_key: str

    @property
    def role_names(self) -> list[str]:
        return [role.words for role in Role if has_seat(self.roles, role)]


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


@dataclass(frozen=True)
class Measures:
    quality: int
    group_gap: int
    robustness: int


@dataclass(frozen=True)
class Summary:
    owner: Address
    unspent: int
    policy_version: int
    proposed_block: int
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
    phase_seconds: int
    trainer_quorum: int
    majority: int
    void_rounds: int
    acted: int
    awaited: int
    roster: int
    panel: int
    attending: int
    scored: bool
    posted: bool
    aggregate_block: int
    model_block: int
    enrolled: int
    submitted: int
    model_digest: bytes

    def awaits(self, phase: Phase, seat: int) -> bool:
        return self.phase == phase and has_seat(self.awaited, seat)

    @property
    def owners_deadline(self) -> int:
        """The Aggregate phase lasts two periods: the owner's, then one in which verifiers may stand in."""
        return self.deadline - self.phase_seconds


@dataclass(frozen=True)
class Member:
    role: Role
    seat: int
    staked: bool
    standing: Standing
    strikes: int
    paid_rounds: int
    case_deadline: int
    earned: int


def data_commitment(salt: bytes, file_hash: bytes) -> bytes:
    """Salted, so that nobody can test a guess at a file against the chain."""
    return hashlib.sha256(salt + file_hash).digest()


def has_seat(bitmap: int, seat: int) -> bool:
    return bool(bitmap >> seat & 1)


def seats(bitmap: int) -> list[int]:
    return [seat for seat in range(bitmap.bit_length()) if has_seat(bitmap, seat)]
