"""The checks that need no key and no blob: the contracts' record against the rules in `protocol`."""

from collections import Counter
from collections.abc import Iterator

from fedledger.auditor.evidence import Evidence
from fedledger.decisions.model_code import Provenance, departures
from fedledger.protocol.accounts import accounts
from fedledger.protocol.findings import Problem
from fedledger.protocol.history import History, Round
from fedledger.protocol.task import NO_DIGEST, Address, Role, Standing
from fedledger.protocol.verdict import is_far, is_flagged, strikes_after, tally

_DISTRUST = "The contracts cannot do this: fetch the record from another node, and check the contracts' addresses."


def policy_kept(evidence: Evidence) -> Iterator[Problem]:
    terms, policy = evidence.summary.terms, evidence.policy
    kept = {
        "round reward": terms.round_reward >= policy.min_round_reward,
        "verifier fee": terms.verifier_fee >= policy.min_verifier_fee,
        "trainer stake": terms.trainer_stake >= policy.min_trainer_stake,
        "verifier stake": terms.verifier_stake >= policy.min_verifier_stake,
        "owner bond": terms.owner_bond >= policy.min_owner_bond,
        "number of verifiers": terms.verifiers >= policy.min_verifiers,
        "phase length": terms.phase_seconds >= policy.min_phase_seconds,
        "privacy budget": not policy.max_epsilon or 0 < terms.epsilon <= policy.max_epsilon,
    }
    if certificate := evidence.history.last("Certified"):
        measured = certificate.args["measured"]
        kept["certified quality"] = measured.quality >= policy.min_quality
        kept["certified robustness"] = measured.robustness >= policy.min_robustness
        kept["certified gap between groups"] = measured.group_gap <= policy.max_group_gap
    yield from (_wrong(f"The {term} breaks the policy.") for term, holds in kept.items() if not holds)
    for record in evidence.history.rounds.values():
        if record.verdict and len(record.updates) < policy.min_trainers:
            yield _wrong(f"{len(record.updates)} updates were scored, fewer than the policy's quorum.", record.number)


def tallies_follow(evidence: Evidence) -> Iterator[Problem]:
    majority = evidence.progress.majority
    for record in evidence.history.rounds.values():
        if not record.verdict:
            continue
        if len(record.ballots) < majority or tally(list(record.ballots.values()), majority) != record.verdict:
            yield _wrong("The agreed scores are not the median of the verifiers' ballots.", record.number)
        elif record.paid_verifiers != sum(
            1 << seat for seat, own in record.ballots.items() if not is_far(own, record.verdict)
        ):
            yield _wrong("Other verifiers were paid than those near the median.", record.number)


def models_endorsed(evidence: Evidence) -> Iterator[Problem]:
    standing = NO_DIGEST
    for record in evidence.history.rounds.values():
        if record.digest not in (None, standing) and _votes(record)[record.digest] < evidence.progress.majority:
            yield _wrong("The round's model was not endorsed by a majority of the verifiers.", record.number)
        standing = record.digest or standing
    if standing != evidence.progress.model_digest:
        yield _wrong("The standing model is not that of the last round.")


def punishments_follow(evidence: Evidence) -> Iterator[Problem]:
    due = _punishments_due(evidence.history, evidence)
    given = {(event.args["account"], event.args["round"]) for event in evidence.history.named("Punished")}
    sanctioned = {event.args["account"] for event in evidence.history.named("Sanctioned")}
    for account, number in sorted(given - due):
        if account not in sanctioned:
            yield _wrong(
                "It was punished without a flag, a wrong model or a sanction.", number, evidence.party(account)
            )
    for account, number in sorted(due - given):
        yield _wrong("It was flagged and not punished.", number, evidence.party(account))


def money_adds_up(evidence: Evidence) -> Iterator[Problem]:
    summary, books = evidence.summary, accounts(evidence.history, evidence.summary)
    staked = {summary.owner, *(event.args["account"] for event in evidence.history.named("Joined"))}
    refund = summary.terms.escrow - summary.unspent - sum(book.earned for book in books.values())
    for account, member in evidence.members.items():
        book, party = books[account], evidence.party(account)
        if book.earned != book.pay_withdrawn + member.earned:
            cause = f"Its scores earn {book.earned} wei, and it was credited {book.pay_withdrawn + member.earned}."
            yield _wrong(cause, party=party)
        stake = summary.terms.stake(member.role) if account in staked else 0
        if book.slashed != stake * (member.standing == Standing.SLASHED):
            yield _wrong(f"It lost {book.slashed} wei, which is not its stake or not by a closed case.", party=party)
        elif book.returned + book.slashed + stake * member.staked != stake + refund * (member.role == Role.OWNER):
            yield _wrong("What it put in is not what was paid out, returned and still held.", party=party)


def code_is_certified(evidence: Evidence) -> Iterator[Problem]:
    if published := evidence.publication:
        origin = Provenance(evidence.registry, evidence.task, evidence.progress.model_digest)
        for cause in departures(published.code, published.shards, origin, evidence.summary.code_hash):
            remedy = "Stop relying on it, and revoke it with `auditor revoke`."
            yield Problem(kind="tampered", cause=cause, remedy=remedy, party=f"contract {published.address}")


def _punishments_due(history: History, evidence: Evidence) -> set[tuple[Address, int]]:
    owner, strikes, due = evidence.summary.owner, Counter[Address](), set()
    owner_is_punished = False
    for event in history.named("Scored", "RoundEnded", "Cleared"):
        if event.name == "Cleared":
            strikes[event.args["account"]] = 0
            owner_is_punished &= event.args["account"] != owner
            continue
        record = history.round(event.args["round"])
        if event.name == "Scored":
            for seat, entry in record.entries().items():
                trainer = evidence.summary.trainers[seat]
                strikes[trainer] = strikes_after(strikes[trainer], entry.reason)
                if is_flagged(strikes[trainer], entry.reason):
                    due.add((trainer, record.number))
        elif _overruled(record, evidence.progress.majority) and not owner_is_punished:
            due.add((owner, record.number))
            owner_is_punished = True
    return due


def _overruled(record: Round, majority: int) -> bool:
    return bool(record.posted and record.posted.digest != record.digest and _votes(record)[record.digest] >= majority)


def _votes(record: Round) -> Counter[bytes | None]:
    return Counter(claim.digest for claim in record.endorsements.values())


def _wrong(cause: str, round_number: int | None = None, party: str | None = None) -> Problem:
    return Problem(kind="wrong", cause=cause, remedy=_DISTRUST, round=round_number, party=party)
