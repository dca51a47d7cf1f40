"""Each punishment in a task: why it was given, and what became of it."""

from dataclasses import dataclass

from fedledger.auditor.web.figures import Sentence, date, joined, round_link, say
from fedledger.auditor.web.records import TaskRecords
from fedledger.protocol.history import Event, Round
from fedledger.protocol.task import Address, Reason
from fedledger.protocol.verdict import STRIKES_TO_FLAG
from fedledger.runtime.view import seats_of


@dataclass
class Case:
    task: TaskRecords
    punishment: Event
    sanction: Event | None
    latest: Event

    @property
    def account(self) -> Address:
        return Address(self.punishment.args["account"])

    @property
    def round(self) -> int | None:
        """None for a sanction, which is about no one round."""
        return None if self.sanction else self.punishment.args["round"]

    @property
    def is_open(self) -> bool:
        return self.latest.name in ("Punished", "Appealed")

    @property
    def deadline(self) -> int:
        return self.task.view.member(self.account).case_deadline

    def cause(self) -> Sentence:
        who, view = self.task.records.who, self.task.view
        if self.sanction:
            words, args = "{auditor} sanctioned {who} during the review, for this: {reason}", self.sanction.args
            return say(words, auditor=who(args["auditor"]), who=who(self.account), reason=args["reason"])
        record = view.history.round(self.round or 0)
        why = self._of_trainer(record) if self.account in view.summary.trainers else self._of_model(record)
        words = "{who} was punished in round {round}. {why}"
        return say(words, who=who(self.account), round=round_link(view.id, record.number), why=why)

    def outcome(self) -> str:
        view = self.task.view
        amount = view.summary.terms.stake(seats_of(view.summary)[self.account][0])
        stake, when = f"its stake of {view.currency.show(amount)}", self.task.records.when(self.latest)
        if not self.is_open:
            loss = f" It lost {stake}." if amount else ""
            words = f"was upheld on {when}.{loss}" if self.latest.name == "Slashed" else f"was lifted on {when}."
            return f"The punishment {words}"
        deadline, at_risk = date(self.deadline), f" The case decides {stake}." if amount else ""
        if self.latest.name == "Appealed":
            words = f"It appealed on {when}, and is cleared unless the auditor rules by {deadline}."
        else:
            words = f"It has not appealed, and the punishment stands unless it does by {deadline}."
        return words + at_risk

    def _of_trainer(self, record: Round) -> Sentence:
        seat, spec = self.task.view.summary.trainers.index(self.account), self.task.spec
        entry = record.entries()[seat]
        if entry.reason != Reason.HARMFUL:
            words = "A majority of the verifiers found its update {reason}: {meaning}."
            return say(words, reason=entry.explanation, meaning=entry.meaning)
        judged = (one for one in self.task.rounds if one.number <= record.number and seat in one.entries())
        strikes = [one.number for one in judged if one.entries()[seat].reason == Reason.HARMFUL][-STRIKES_TO_FLAG:]
        harm = "fitted wrong labels" if spec and spec.rule.version > 1 else "did harm on the verification set"
        return say(
            "A majority of the verifiers found that its updates of rounds {rounds} {harm}, which made {count} strikes "
            "in a row.",
            rounds=joined(round_link(self.task.id, number) for number in strikes),
            harm=harm,
            count=len(strikes),
        )

    def _of_model(self, record: Round) -> Sentence:
        verifiers = self.task.view.summary.verifiers
        claim = record.endorsements.get(verifiers.index(self.account)) if self.account in verifiers else record.posted
        if not claim or not record.digest:
            return say("Its transaction has the evidence.")
        words = "It put its name to the model {own}, and a majority of the verifiers worked out {agreed}."
        return say(words, own=claim.digest.hex()[:16], agreed=record.digest.hex()[:16])


def cases_of(task: TaskRecords) -> list[Case]:
    cases, latest, sanctions = [], {}, {}
    for event in task.view.history.named("Sanctioned", "Punished", "Appealed", "Cleared", "Slashed"):
        account = event.args["account"]
        if event.name == "Sanctioned":
            sanctions[account] = event
        elif event.name == "Punished":
            cases.append(case := Case(task, event, sanctions.pop(account, None), event))
            latest[account] = case
        else:
            latest[account].latest = event
    return cases
