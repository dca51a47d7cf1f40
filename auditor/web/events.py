"""A sentence for each event of the contracts, with names, amounts and dates."""

from collections.abc import Iterable
from typing import Any

from fedledger.auditor.web.cases import cases_of
from fedledger.auditor.web.figures import Link, Sentence, blob, date, joined, round_link, say
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.protocol.history import Event
from fedledger.protocol.task import Change, Role, has_seat, seats
from fedledger.protocol.units import WHOLE

_WORDS = {
    "Registered": "{account} registered as {roles}.",
    "Invited": "{auditor} invited {name}.",
    "AdmissionSet": "{auditor} set {account} to {admission}.",
    "AuditorSet": "{auditor} {appointed} {account} as an auditor.",
    "ReputationChanged": "The reputation of {account} became {reputation}.",
    "KeyOffered": "{by} offered {account} the key {key}, which it can take from {readyAt}.",
    "KeyChanged": "{account} now signs with the key {key}.",
    "RecoverySet": "{account} named {recovery} as its recovery address.",
    "MotionBacked": "{auditor} backed the motion to {change}.",
    "MotionVetoed": "{auditor} vetoed the motion to {change}.",
    "MotionPassed": "The motion to {change} passed.",
    "PolicySet": "{auditor} set version {version} of the policy.",
    "HubSet": "{operator} gave the address of its hub as {url}.",
    "Proposed": "{owner} proposed task {task}.",
    "Named": "The owner accepted {account} for task {task}.",
    "Approved": "{auditor} approved task {task}, under version {policyVersion} of the policy.",
    "HandedOver": "Task {task} was handed to {auditor}.",
    "Joined": "{account} joined task {task} as {role}.",
    "DataCommitted": "{account} committed to its file, with the salted hash {commitment}.",
    "ErasureRequested": "{account} asked for its updates to be erased.",
    "Left": "{account} left the task.",
    "ExpelledFrom": "{auditor} expelled {account}, for this: {reason}",
    "MessagePosted": "A member's signed message for task {task} was put on the chain.",
    "KeysShared": "Spare keys of task {task} were shared, in {cid}.",
    "Submitted": "{trainer} submitted its update for round {round}: {cid}.",
    "Committed": "{verifier} sealed its ballot for round {round}.",
    "Revealed": "{verifier} revealed its ballot for round {round}.",
    "Scored": "The scores of round {round} were agreed: {results}.",
    "Settled": "The scores of round {round} were agreed: {results}.",
    "Missed": "Round {round} waited until its deadline for {trainers}.",
    "Posted": "The owner posted the model {digest} for round {round}.",
    "Endorsed": "{verifier} endorsed the model {digest} for round {round}.",
    "Merged": "{endorsers} endorsed the model {model} for round {round}.",
    "Overruled": "The owner had signed another model for round {round}: {model}.",
    "FeesPaid": "The fee for round {round} went to {verifiers}.",
    "RoundEnded": "Round {round} ended with the model {digest}.",
    "Punished": "{cause}",
    "Sanctioned": "{auditor} sanctioned {account}, for this: {reason}",
    "Appealed": "{account} appealed.",
    "Cleared": "{account} was cleared, and its punishment lifted.",
    "Slashed": "The punishment of {account} was upheld, and {amount} of stake went to the treasury.",
    "Halted": "{auditor} halted training, for this: {reason}",
    "Stalled": "Training ended early, since too few members took part in time.",
    "Certified": "{auditor} certified the model of task {task}.",
    "Rejected": "{auditor} rejected task {task}, for this: {reason}",
    "Expired": "Task {task} expired, since its deadline passed.",
    "Cancelled": "The owner cancelled task {task}.",
    "Withdrawn": "{account} withdrew {pay} of pay, and {returned} of stake and unspent escrow.",
    "TreasuryPaid": "Slashed stakes of {amount} were sent to the treasury.",
    "Published": "The model of task {task} was published at {model}.",
    "StatusSet": "{auditor} set the model to {status}{reason}",
    "Monitored": "{auditor} tested the model {test}",
    "SuccessorNamed": "{auditor} named the model of task {successor} as its successor.",
}
_CHANGES = {
    Change.ADD_AUDITOR: "make {account} an auditor",
    Change.REMOVE_AUDITOR: "remove the auditor {account}",
    Change.SET_TREASURY: "make {account} the treasury",
    Change.REASSIGN_TASK: "hand task {task} to {account}",
}


def sentence(records: Records, event: Event) -> Sentence:
    task = records.task(event.args["task"]) if event.args.get("task") and "change" not in event.args else None
    values = {name: _value(records, task, name, value) for name, value in event.args.items()}
    if "change" in values:
        values["change"] = say(_CHANGES[event.args["change"]], **values)
    return say(_WORDS.get(event.name, f"{event.name}."), **(values | (_of_task(task, event) if task else {})))


def _value(records: Records, task: TaskRecords | None, name: str, value: Any) -> object:
    match name:
        case "account" | "auditor" | "owner" | "operator" | "by":
            return records.who(value) if records.connection.identity(value).name else value
        case "amount" | "pay" | "returned":
            return (task.view.currency if task else records.connection.currency).show(value)
        case "task" | "successor":
            return Link(value, f"/task/{value}")
        case "round" if task:
            return round_link(task.id, value)
        case "cid" if task:
            return blob(task.id, value)
        case "roles":
            return " and ".join(role.words for role in Role if has_seat(value, role))
        case "appointed":
            return "appointed" if value else "removed"
        case "readyAt":
            return date(value)
    value = getattr(value, "digest", value)
    return value.hex()[:16] if isinstance(value, bytes) else getattr(value, "words", value)


def _of_task(task: TaskRecords, event: Event) -> dict[str, object]:
    who, summary, args = task.records.who, task.view.summary, event.args

    def named(accounts: tuple[str, ...], taken: Iterable[int]) -> Sentence:
        return joined(who(accounts[seat]) for seat in taken)

    match event.name:
        case "Submitted":
            return {"trainer": named(summary.trainers, [args["seat"]])}
        case "Committed" | "Revealed" | "Endorsed":
            return {"verifier": named(summary.verifiers, [args["seat"]])}
        case "Missed":
            return {"trainers": named(summary.trainers, seats(args["seats"]))}
        case "FeesPaid":
            return {"verifiers": named(summary.verifiers, seats(args["seats"]))}
        case "Merged":
            return {"endorsers": named(summary.verifiers, seats(args["endorsers"]))}
        case "Settled" | "Scored":
            results = (
                say(
                    "{who} {share}",
                    who=who(summary.trainers[seat]),
                    share=f"{one.score / WHOLE:.1%}, {one.explanation}",
                )
                for seat, one in task.view.history.round(args["round"]).entries().items()
            )
            return {"results": joined(results, "; ")}
        case "Punished":
            return {"cause": next(case.cause() for case in cases_of(task) if case.punishment == event)}
        case "StatusSet":
            return {"reason": say(", for this: {reason}" if args["reason"] else ".", reason=args["reason"])}
        case "Monitored":
            return {"test": _test(task, event)}
    return {}


def _test(task: TaskRecords, event: Event) -> Sentence:
    found = task.findings(event.args["report"])
    if not found or not (evaluation := found.evaluation):
        words = "on new rows. Its report is unavailable, so it may have failed. The chain has a quality of {quality}."
        return say(words, quality=event.args["quality"] / WHOLE or "zero or less")
    return say(
        "on {rows} new rows. Its {measure} was {quality}, and it {outcome}",
        rows=evaluation.rows,
        measure=evaluation.quality_name,
        quality=str(evaluation.quality),
        outcome=f"failed. {' '.join(found.objections)}" if found.objections else "met the policy.",
    )
