"""A verifier's verdict on a round, and how several become one."""

from collections.abc import Sequence
from dataclasses import dataclass

from fedledger.protocol.task import Reason as Reason
from fedledger.protocol.units import WHOLE

STRIKES_TO_FLAG = 3
LEAST_ROWS_TO_PUNISH = 50
"""On a smaller verification set, verifiers give no strikes."""
FAR = 2500
"""A verifier whose scores, or whose weights, differ from the agreed ones by more than this in all is not paid."""
TOLERANCE = 200
"""How far two honest verdicts may lie apart in all, of 10,000: processors round differently."""
SLACKS = (1, 0.999, 1.001)
"""With each threshold scaled by these, a near miss on another processor comes out the other way."""

_FIELD = 0x3FFF


_MEANINGS = {
    Reason.UNAVAILABLE: "the verifiers could not fetch it in time, or could not read its format",
    Reason.NO_WORK: "it left the model unchanged or, under version 1 of the rule, moved it as noise would",
    Reason.OPPOSED: "it led away from the verification set's labels, though not plainly enough for a strike",
    Reason.DUPLICATE: "it repeated another update, or the model's last step",
    Reason.UNUSUAL_INPUTS: "it changed the model along inputs that the verification set hardly has",
    Reason.UNHELPFUL: "the verification set showed no gain from it, or it was far longer than training makes one",
    Reason.HARMFUL: f"it fitted wrong labels, which is a strike; {STRIKES_TO_FLAG} in a row cost the stake",
    Reason.POISONED: "the verifiers found it poisoned",
    Reason.MALFORMED: "it could not be opened as an update of this model",
}


@dataclass(frozen=True)
class Entry:
    score: int = 0
    """Its share of the round's pay."""
    clip: int = 0
    """Its weight in the new model. Under version 1 of the rule, a factor on the score gives that."""
    reason: int = Reason.ACCEPTED  # not a Reason, since a dishonest ballot may hold any four bits

    @property
    def explanation(self) -> str:
        return Reason(min(self.reason, Reason.MALFORMED)).words

    @property
    def meaning(self) -> str:
        """For its trainer."""
        if self.reason:
            return _MEANINGS[Reason(min(self.reason, Reason.MALFORMED))]
        return "it passed every check" if self.clip else "it earns its pay, but left a doubt and so got no weight"


@dataclass(frozen=True)
class Verdict:
    keep: int
    """The weight of leaving the model as it is."""
    entries: tuple[Entry, ...]
    """One for each update, in seat order."""

    @property
    def total(self) -> int:
        return self.keep + sum(entry.score for entry in self.entries)

    def words(self) -> list[int]:
        fields = [self.keep, *(entry.score | entry.clip << 14 | entry.reason << 28 for entry in self.entries)]
        return [sum(field << 32 * i for i, field in enumerate(fields[at : at + 8])) for at in range(0, len(fields), 8)]

    @classmethod
    def from_words(cls, words: Sequence[int], updates: int) -> Verdict:
        keep, *fields = (words[i // 8] >> 32 * (i % 8) & 0xFFFFFFFF for i in range(updates + 1))
        return cls(keep & _FIELD, tuple(Entry(field & _FIELD, field >> 14 & _FIELD, field >> 28) for field in fields))

    def pay(self, reward: int) -> list[int]:
        """Each update's share of the round's reward, rounded down."""
        total = self.total
        return [reward * entry.score // total if entry.score else 0 for entry in self.entries]


def tally(ballots: Sequence[Verdict], majority: int) -> Verdict:
    """The lower median of each number, and the gravest reason that a majority of the panel reaches."""

    def agree(entries: Sequence[Entry]) -> Entry:
        if reason := sorted(entry.reason for entry in entries)[-majority]:
            return Entry(reason=reason)
        return Entry(
            _lower_median([entry.score for entry in entries]), _lower_median([entry.clip for entry in entries])
        )

    by_update = zip(*(ballot.entries for ballot in ballots), strict=True)
    return Verdict(_lower_median([ballot.keep for ballot in ballots]), tuple(map(agree, by_update)))


def distance(one: Verdict, other: Verdict) -> int:
    pairs = zip(one.entries, other.entries, strict=True)
    return abs(one.keep - other.keep) + sum(abs(ours.score - theirs.score) for ours, theirs in pairs)


def is_far(one: Verdict, other: Verdict) -> bool:
    """Weights count too, since a verifier could copy most of the pay from the round before."""
    weights = sum(abs(ours.clip - theirs.clip) for ours, theirs in zip(one.entries, other.entries, strict=True))
    return max(distance(one, other), weights) > FAR


def matches(one: Verdict, other: Verdict) -> bool:
    pairs = zip(one.entries, other.entries, strict=True)
    return distance(one, other) <= TOLERANCE and all(
        ours.reason == theirs.reason and abs(ours.clip - theirs.clip) <= TOLERANCE for ours, theirs in pairs
    )


def made_whole(verdict: Verdict) -> Verdict:
    """What the medians lack of a whole is kept back, so that lowering one score cannot raise another's pay."""
    return Verdict(verdict.keep + max(0, WHOLE - verdict.total), verdict.entries)


def strikes_after(strikes: int, reason: int) -> int:
    if reason >= Reason.HARMFUL:
        return strikes + 1
    return strikes if reason == Reason.UNAVAILABLE else 0


def is_flagged(strikes: int, reason: int) -> bool:
    """`strikes` includes this update's."""
    return reason > Reason.HARMFUL or (reason == Reason.HARMFUL and strikes >= STRIKES_TO_FLAG)


def _lower_median(values: list[int]) -> int:
    return sorted(values)[(len(values) - 1) // 2]
