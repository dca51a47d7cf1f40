"""Closing the cases of punished members."""

from fedledger.auditor.replay import Ruling
from fedledger.auditor.sources import own_audit
from fedledger.protocol.task import Address, Standing
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView


def settle(view: TaskView, keys: Keys, only: Address | None = None) -> dict[Address, Ruling]:
    """Rules on each appeal by replay, closes each case that has run out of time, and pays the treasury."""
    audit, now, rulings = own_audit(view, keys), view.tasks.clock(), {}
    for account, member in audit.evidence.members.items():
        if only not in (None, account) or member.standing not in (Standing.PUNISHED, Standing.APPEALED):
            continue
        if now > member.case_deadline:
            view.tasks.lapse(view.id, account).send(keys.account)
            unanswered = member.standing == Standing.APPEALED
            rulings[account] = Ruling(
                not unanswered, "No ruling came in time." if unanswered else "It did not appeal in time."
            )
        elif member.standing == Standing.APPEALED:
            rulings[account] = _explained(audit.replay.ruling(account), view, account)
            view.tasks.rule(view.id, account, rulings[account].guilty).send(keys.account)
    _pay_treasury(view, keys)
    return rulings


def rule_by_hand(view: TaskView, keys: Keys, account: Address, guilty: bool) -> dict[Address, Ruling]:
    view.tasks.rule(view.id, account, guilty).send(keys.account)
    _pay_treasury(view, keys)
    return {account: Ruling(guilty, "The auditor decided so.")}


def _explained(ruling: Ruling, view: TaskView, account: Address) -> Ruling:
    charges = [event.args["reason"] for event in view.history.named("Sanctioned") if event.args["account"] == account]
    if ruling.guilty or not charges:
        return ruling
    return Ruling(False, f"{ruling.reason} That also lifts its sanction, which was for this: {charges[-1]}")


def _pay_treasury(view: TaskView, keys: Keys) -> None:
    if view.tasks.treasury_balance():
        view.tasks.pay_treasury().send(keys.account)
