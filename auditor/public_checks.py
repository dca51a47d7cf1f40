"""The checks that need no key and no blob: the contracts' record against the rules in `protocol`."""

from collections import Counter
from collections.abc import Iterator

from fedledger.auditor.evidence import Evidence
from fedledger.decisions.model_code import Provenance, departures
from fedledger.protocol.accounts import accounts
from fedledger.protocol.findings import Problem
from fedledger.protocol.history import History, Round
from fedledger.protocol.task import AMOUNTS, Address, Role, Standing
from fedledger.protocol.verdict import is_flagged, strikes_after

_DISTRUST = "The contracts cannot do this: fetch the record from another node, and check the contracts' addresses."


def policy_kept(evidence: Evidence) -> Iterator[Problem]:
    terms, policy = evidence.summary.terms, evidence.policy
    kept = {
        "number of verifiers": terms.verifiers >= policy.min_verifiers,
        "phase length": terms.phase_seconds >= policy.min_phase_seconds,
        "privacy budget": not policy.max_epsilon or 0 < terms.epsilon <= policy.max_epsilon,
    }
    if terms.is_paid:
        for amount in AMOUNTS:
            kept[amount.replace("_", " ")] = getattr(terms, amount) >= getattr(policy, f"min_{amount}")
    if certificate := evidence.history.last("Certified"):
        measured = certificate.args["measured"]
        kept["certified quality"] = measured.quality >= policy.min_quality
        kept["certified robustness"] = measured.robustness >= policy.min_robustness
        kept["certified gap between groups"] = measured.group_gap <= policy.max_group_gap
    yield from (wrong(f"The {term} breaks the policy.") for term, holds in kept.items() if not holds)
    for record in evidence.history.rounds.values():
        count = len(record.updates if evidence.version == 1 else record.opened())
        if record.verdict and count < policy.min_trainers and (evidence.version == 1 or record.endorsements):
            yield wrong(f"{count} updates were merged, fewer than the policy's quorum.", record.number)


def punishments_follow(evidence: Evidence) -> Iterator[Problem]:
    due = _punishments_due(evidence.history, evidence)
    given = {(event.args["account"], event.args["round"]) for event in evidence.history.named("Punished")}
    sanctioned = {event.args["account"] for event in evidence.history.named("Sanctioned")}
    for account, number in sorted(given - due):
        if account not in sanctioned:
            yield wrong("It was punished without a flag, a wrong model or a sanction.", number, evidence.party(account))
    for account, number in sorted(due - given):
        yield wrong("It was flagged and not punished.", number, evidence.party(account))


def money_adds_up(evidence: Evidence) -> Iterator[Problem]:
    summary, books = evidence.summary, accounts(evidence.history, evidence.summary)
    stakes = _stakes_paid(evidence.history)
    refund = summary.terms.escrow - summary.unspent - sum(book.earned for book in books.values())
    for account, member in evidence.members.items():
        book, party = books[account], evidence.party(account)
        if book.earned != book.pay_withdrawn + member.earned:
            cause = f"Its scores earn {book.earned} wei, and it was credited {book.pay_withdrawn + member.earned}."
            yield wrong(cause, party=party)
        stake, paid_in = summary.terms.stake(member.role), stakes[account] + (account == summary.owner)
        if book.slashed != stake * (member.standing == Standing.SLASHED):
            yield wrong(f"It lost {book.slashed} wei, which is not its stake or not by a closed case.", party=party)
        elif book.returned + book.slashed + stake * member.staked != stake * paid_in + refund * (
            member.role == Role.OWNER
        ):
            yield wrong("What it put in is not what was paid out, returned and still held.", party=party)


def code_is_certified(evidence: Evidence) -> Iterator[Problem]:
    if published := evidence.publication:
        origin = Provenance(evidence.registry, evidence.task, evidence.progress.model_digest)
        for cause in departures(published.code, published.shards, origin, evidence.summary.code_hash):
            remedy = "Stop relying on it, and revoke it with `auditor revoke`."
            yield Problem(kind="tampered", cause=cause, remedy=remedy, party=f"contract {published.address}")


def _stakes_paid(history: History) -> Counter[Address]:
    """How many each has put in: a trainer that leaves before training can take its own out, and join again."""
    paid, is_in = Counter[Address](), set()
    for event in history.named("Joined", "Withdrawn"):
        account = event.args["account"]
        if event.name == "Joined" and account not in is_in:
            paid[account] += 1
            is_in.add(account)
        elif event.args.get("returned"):
            is_in.discard(account)
    return paid


def _punishments_due(history: History, evidence: Evidence) -> set[tuple[Address, int]]:
    owner, strikes, due = evidence.summary.owner, Counter[Address](), set()
    owner_is_punished = False
    for event in history.named("Scored", "Settled", "RoundEnded", "Cleared"):
        if event.name == "Cleared":
            strikes[event.args["account"]] = 0
            owner_is_punished &= event.args["account"] != owner
            continue
        record = history.round(event.args["round"])
        if event.name != "RoundEnded":
            if record.scores and len(record.opened()) < evidence.policy.min_trainers:
                continue  # a short round punishes nobody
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
    return bool(record.posted and record.posted.digest != record.digest and votes(record)[record.digest] >= majority)


def votes(record: Round) -> Counter[bytes | None]:
    return Counter(claim.digest for claim in record.endorsements.values())


def wrong(cause: str, round_number: int | None = None, party: str | None = None) -> Problem:
    return Problem(kind="wrong", cause=cause, remedy=_DISTRUST, round=round_number, party=party)
