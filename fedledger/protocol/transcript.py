"""The signed messages from which a round's scores follow. Verifiers and the audit work them out in the same way."""

from dataclasses import dataclass
from functools import cached_property

from eth_hash.auto import keccak

from fedledger.protocol.errors import BadBlob
from fedledger.protocol.messages import MAX_MESSAGE_BYTES, Ballot, Commitment, Kind, Listing, Message, Offered, listed
from fedledger.protocol.signatures import words
from fedledger.protocol.task import MAX_TRAINERS, MAX_VERIFIERS, Accusation, Cid, Judged, Reason, Scores, bitmap_of
from fedledger.protocol.verdict import Entry, Verdict, is_far, made_whole, tally

MAX_TRANSCRIPT_BYTES = 400 * MAX_TRAINERS + 4 * MAX_MESSAGE_BYTES * MAX_VERIFIERS

_TITLE = b"fedledger-messages 2"


@dataclass(frozen=True)
class Transcript:
    """Each part is by its signer's seat."""

    updates: dict[int, Message]
    commitments: dict[int, Message]
    ballots: dict[int, Message]

    @cached_property
    def listing(self) -> Listing:
        return tuple(listed(seat, update) for seat, update in sorted(self.updates.items()))

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        found = {}
        for seat, message in self.ballots.items():
            ballot, pledge = Ballot.of(message, self.listing), self.commitments.get(seat)
            if not ballot or not pledge or Commitment.of(pledge) != ballot.commitment(seat, self.listing):
                raise BadBlob("A ballot is not the one to which its verifier committed, for the round's updates.")
            found[seat] = ballot.verdict
        return found

    def messages(self) -> list[tuple[int, Message]]:
        return [item for part in (self.updates, self.commitments, self.ballots) for item in sorted(part.items())]

    def scores(self, majority: int, its_cid: Cid) -> Scores:
        if len(self.verdicts) < majority:
            raise BadBlob(f"The round has {len(self.verdicts)} ballots, and needs {majority}.")
        agreed = made_whole(tally(list(self.verdicts.values()), majority))
        judged = list(zip(sorted(self.updates.items()), agreed.entries, strict=True))
        return Scores(
            total=agreed.total,
            near=bitmap_of(seat for seat, own in self.verdicts.items() if not is_far(made_whole(own), agreed)),
            messages=its_cid,
            packed_entries=b"".join(
                Judged(seat, Reason(entry.reason), entry.score, entry.clip, Offered.of(update).cid).packed()
                for (seat, update), entry in judged
            ),
            accusations=tuple(
                Accusation(Offered.of(update).size, update.signature)
                for (_, update), entry in judged
                if entry.reason >= Reason.HARMFUL
            ),
        )

    def encode(self) -> bytes:
        """A title line, then a line for each message: its signer's seat, and its bytes in hex."""
        return b"\n".join([_TITLE, *(f"{seat} {message.encode().hex()}".encode() for seat, message in self.messages())])

    @classmethod
    def decode(cls, content: bytes) -> Transcript:
        title, *lines = content.split(b"\n")
        parts: dict[Kind, dict[int, Message]] = {Kind.UPDATE: {}, Kind.COMMITMENT: {}, Kind.BALLOT: {}}
        try:
            for seat, text in map(bytes.split, lines):
                message = Message.decode(bytes.fromhex(text.decode()))
                parts[message.kind][int(seat)] = message
        except ValueError, KeyError:
            title = b""
        if title != _TITLE:
            raise BadBlob("A blob is not a round's signed messages.")
        return cls(*parts.values())


def verdict_of(scores: Scores) -> Verdict:
    entries = tuple(Entry(entry.score, entry.weight, entry.reason) for entry in scores.entries)
    return Verdict(scores.total - sum(entry.score for entry in entries), entries)


def hash_of(scores: Scores) -> bytes:
    """keccak256(abi.encode(scores)). eth-abi would take as long over this as a small model's round does."""
    size = len(scores.packed_entries)
    entries = words(size) + scores.packed_entries + bytes(-size % 32)
    count = len(scores.accusations)
    accusations = words(count, *(32 * (count + 6 * index) for index in range(count))) + b"".join(
        words(one.size, 64, len(one.signature)) + one.signature.ljust(96, b"\0") for one in scores.accusations
    )
    head = words(32, scores.total, scores.near, scores.messages, 5 * 32, 5 * 32 + len(entries))
    return keccak(head + entries + accusations)
