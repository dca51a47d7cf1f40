"""Who has earned, taken out and lost what in a task, from its events alone."""

from collections import defaultdict
from dataclasses import dataclass

from fedledger.protocol.history import History, Round
from fedledger.protocol.task import Address, Summary, seats


@dataclass
class Account:
    """In wei."""

    earned: int = 0
    pay_withdrawn: int = 0
    returned: int = 0
    slashed: int = 0


def pay_of(record: Round, summary: Summary) -> dict[Address, int]:
    if not record.verdict:
        return {}
    trainers = zip(record.updates, record.verdict.pay(summary.terms.round_reward), strict=True)
    fees = {summary.verifiers[seat]: summary.terms.verifier_fee for seat in seats(record.paid_verifiers)}
    return {summary.trainers[seat]: pay for seat, pay in trainers} | fees


def accounts(history: History, summary: Summary) -> dict[Address, Account]:
    found: dict[Address, Account] = defaultdict(Account)
    for record in history.rounds.values():
        for address, pay in pay_of(record, summary).items():
            found[address].earned += pay
    for event in history.named("Withdrawn"):
        found[event.args["account"]].pay_withdrawn += event.args["pay"]
        found[event.args["account"]].returned += event.args["returned"]
    for event in history.named("Slashed"):
        found[event.args["account"]].slashed += event.args["amount"]
    return found
