"""Who has paid in, earned, taken out and lost what in a task, from its events alone."""

from collections import defaultdict
from dataclasses import dataclass

from fedledger.protocol.history import History, Round
from fedledger.protocol.task import Address, Summary, seats


@dataclass
class Account:
    """In wei."""

    paid_in: int = 0
    earned: int = 0
    spent: int = 0
    """Of an owner's escrow, on the others' pay."""
    pay_withdrawn: int = 0
    returned: int = 0
    slashed: int = 0

    @property
    def held(self) -> int:
        return self.paid_in + self.earned - self.spent - self.slashed - self.pay_withdrawn - self.returned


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
            found[summary.owner].spent += pay
    found[summary.owner].paid_in, staked = summary.terms.escrow + summary.terms.owner_bond, set()
    for event in history.named("Joined", "Withdrawn"):
        account = event.args["account"]
        if event.name == "Joined":
            found[account].paid_in += 0 if account in staked else summary.terms.stake(event.args["role"])
            staked.add(account)
        elif event.args["returned"]:
            staked.discard(account)
    for event in history.named("Withdrawn"):
        found[event.args["account"]].pay_withdrawn += event.args["pay"]
        found[event.args["account"]].returned += event.args["returned"]
    for event in history.named("Slashed"):
        found[event.args["account"]].slashed += event.args["amount"]
    return found
