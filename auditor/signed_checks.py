"""The checks of each round's signed messages, against what the chain recorded. They need no key."""

from collections.abc import Iterable, Iterator

from fedledger.auditor.evidence import Evidence
from fedledger.auditor.public_checks import votes, wrong
from fedledger.protocol import contracts1
from fedledger.protocol.findings import Problem
from fedledger.protocol.history import Round
from fedledger.protocol.messages import Kind, Message, model_body
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import NO_DIGEST, Address, Step, bitmap_of, seats
from fedledger.protocol.transcript import hash_of
from fedledger.protocol.verdict import tally
from fedledger.runtime.blobs import TaskBlobs

_REMEDY = "The verifiers that signed these scores are at fault. Reject the task."


def tally_follows(evidence: Evidence, blobs: TaskBlobs, record: Round) -> Iterator[Problem]:
    majority, summary, scores = evidence.progress.majority, evidence.summary, record.scores
    if not scores or not (transcript := blobs.transcript(record)):
        yield from _logged_tally_follows(record, majority)
        return
    step, causes = Step(evidence.task, record.number, evidence.history.base_of(record.number)), []
    for seat, message in transcript.messages():
        seated = summary.trainers if message.kind == Kind.UPDATE else summary.verifiers
        if message.step != step or not 0 <= seat < len(seated) or _author(evidence, message) != seated[seat]:
            causes.append(f"A {message.kind.words} is not signed by the member that it is said to be from.")
    if not causes and transcript.scores(majority, scores.messages) != scores:
        causes.append("The agreed scores are not the median of the verifiers' ballots.")
    yield from (Problem(kind="wrong", cause=cause, remedy=_REMEDY, round=record.number) for cause in causes)
    for event in record.named("Settled"):
        if len(_verifiers(evidence, Kind.SCORES, step, hash_of(scores), event.args["signatures"])) < majority:
            yield wrong("The scores do not bear the signatures of a majority of the verifiers.", record.number)
    if record.paid_verifiers & ~scores.near:
        yield wrong("Other verifiers were paid than those near the median.", record.number)


def models_endorsed(evidence: Evidence) -> Iterator[Problem]:
    standing = NO_DIGEST
    for record in evidence.history.rounds.values():
        if record.digest not in (None, standing) and votes(record)[record.digest] < evidence.progress.majority:
            yield wrong("The round's model was not endorsed by a majority of the verifiers.", record.number)
        standing = record.digest or standing
        step = Step(evidence.task, record.number, hash_of(record.scores) if record.scores else NO_DIGEST)
        for event in record.named("Merged"):
            signers = _verifiers(evidence, Kind.MODEL, step, model_body(event.args["model"]), event.args["signatures"])
            if not signers.issuperset(seats(event.args["endorsers"])):
                yield wrong("An endorsement does not bear its verifier's signature.", record.number)
        for event in record.named("Overruled"):
            message = Message(Kind.MODEL, step, model_body(event.args["model"]), event.args["signature"])
            if _author(evidence, message) != evidence.summary.owner:
                yield wrong("The owner was overruled on a model that it did not sign.", record.number)
    if standing != evidence.progress.model_digest:
        yield wrong("The standing model is not that of the last round.")


def _logged_tally_follows(record: Round, majority: int) -> Iterator[Problem]:
    """Under version 1 of the contracts, which took the median themselves."""
    if not record.verdict:
        return
    ballots, agreed = record.ballots, record.verdict
    if len(ballots) < majority or tally(list(ballots.values()), majority) != agreed:
        yield wrong("The agreed scores are not the median of the verifiers' ballots.", record.number)
    elif record.paid_verifiers != bitmap_of(
        seat for seat, own in ballots.items() if not contracts1.is_far(own, agreed)
    ):
        yield wrong("Other verifiers were paid than those near the median.", record.number)


def _author(evidence: Evidence, message: Message) -> Address | None:
    return evidence.keys.get(message.signer(Domain(evidence.chain_id, evidence.rounds)) or "")


def _verifiers(evidence: Evidence, kind: Kind, step: Step, body: bytes, signatures: Iterable[bytes]) -> set[int]:
    authors = {_author(evidence, Message(kind, step, body, signature)) for signature in signatures}
    return {seat for seat, account in enumerate(evidence.summary.verifiers) if account in authors}
