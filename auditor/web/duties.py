"""What needs the auditor: each item with its evidence, its deadline, and a command for each choice."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fedledger.auditor.web.cases import Case, cases_of
from fedledger.auditor.web.events import sentence
from fedledger.auditor.web.figures import Link, Sentence, date, joined, say
from fedledger.auditor.web.model_pages import failed_test
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.auditor.web.task_pages import terms_in_words
from fedledger.participant.membership import admitted_as
from fedledger.participant.status import waiting
from fedledger.protocol.task import Address, Admission, Change, ModelStatus, Participant, Phase, Role

_MOTION_SECONDS = 7 * 24 * 3600  # how long a motion outlives its delay


@dataclass
class Duty:
    what: Sentence
    evidence: Sequence[object]
    choices: dict[str, list[object]] = field(default_factory=dict)
    """The arguments of `fedledger auditor`, by what they do."""


def duties(
    records: Records, participants: dict[Address, Participant], tasks: Sequence[TaskRecords]
) -> list[tuple[Duty, dict[str, str]]]:
    """A home with no key cannot be the one that acts, so its commands name none."""
    home, now = records.connection.home, records.connection.ledger.tasks.clock()
    ending = ["--home", home.path.resolve()] if home.key_file.exists() else []
    found = [*_admissions(records, participants), *_motions(records, now)]
    for task in tasks:
        found += [*(_case(case, now) for case in cases_of(task) if case.is_open), *_course(task, now), *_model(task)]

    def command(arguments: list[object]) -> str:
        return shlex.join(map(str, ["fedledger", "auditor", *arguments, *ending]))

    return [(duty, {choice: command(arguments) for choice, arguments in duty.choices.items()}) for duty in found]


def _admissions(records: Records, participants: dict[Address, Participant]) -> Iterator[Duty]:
    for event in records.consortium_history().named("Registered"):
        if (record := participants[account := event.args["account"]]).admission == Admission.REQUESTED:
            yield Duty(
                say("{who} asks for admission as {roles}.", who=records.who(account), roles=joined(record.role_names)),
                [f"It registered on {records.when(event)}. Confirm with the organisation that {account} is its own."],
                {"Admit it": ["admit", account], "Refuse it": ["refuse", account]},
            )


def _motions(records: Records, now: int) -> Iterator[Duty]:
    backed = records.consortium_history().named("MotionBacked")
    for (change, account, task), event in {
        (e.args["change"], e.args["account"], e.args["task"]): e for e in backed
    }.items():
        motion = records.connection.ledger.consortium.motion(change, account, task)
        if now <= motion.ready_at + _MOTION_SECONDS:
            commands: dict[Change, list[object]] = {
                Change.ADD_AUDITOR: ["appoint", account],
                Change.REMOVE_AUDITOR: ["appoint", account, "--remove"],
                Change.SET_TREASURY: ["treasury", account],
                Change.REASSIGN_TASK: ["hand-over", account, "--task", task],
            }
            command = commands[change]
            delay = f"Unless it is vetoed, one auditor can pass it from {date(motion.ready_at)}."
            state = "It is vetoed, and so needs most auditors." if motion.vetoed else delay
            yield Duty(sentence(records, event), [state], {"Back it": command, "Veto it": [*command, "--veto"]})


def _case(case: Case, now: int) -> Duty:
    task, rule = case.task, ["rule", case.account, "--task", case.task.id]
    has_appealed, has_lapsed = case.latest.name == "Appealed", now > case.deadline
    words = "{who} has appealed in task {task}." if has_appealed else "{who} stands punished in task {task}."
    duty = Duty(say(words, who=task.records.who(case.account), task=_link(task)), [case.cause(), case.outcome()])
    if has_lapsed or not has_appealed:
        effect = "clears it" if has_appealed else "upholds the punishment"
        duty.choices[f"{'Close' if has_lapsed else 'After that date, close'} the case, which {effect}"] = rule
        return duty
    if case.sanction:
        duty.evidence = [*duty.evidence, "A replay sees only scores and models, so decide a sanction by its evidence."]
    else:
        duty.choices["Let your own replay decide"] = rule
    duty.choices |= {"Uphold the punishment": [*rule, "--guilty"], "Clear it": [*rule, "--clear"]}
    return duty


def _course(task: TaskRecords, now: int) -> Iterator[Duty]:
    progress, option = task.view.progress, ["--task", task.id]
    reject = {"Reject it, with your own reason": ["reject", *option, "--reason", "The auditor does not accept it."]}
    expiry = f"Anyone can make it expire after {date(progress.deadline)}."
    if progress.phase == Phase.PROPOSED:
        evidence, approval = _approval(task)
        purpose = say("Its purpose: {purpose}", purpose=task.spec.purpose) if task.spec else task.lacks()[0]
        what = say("{who} proposes task {task}.", who=task.records.who(task.view.summary.owner), task=_link(task))
        yield Duty(what, [purpose, *terms_in_words(task), evidence, expiry], approval | reject)
    elif progress.phase == Phase.REVIEW:
        scored = f"{sum(1 for record in task.rounds if record.verdict)} of {task.view.summary.terms.rounds} rounds"
        yield Duty(
            say("Task {task} awaits its review.", task=_link(task)),
            [f"{scored} were scored, and {len(cases_of(task))} punishments given.", expiry],
            {"Audit and test it, and certify it if it passes": ["certify", *option]} | reject,
        )
    elif not progress.phase.ended and now > progress.deadline:
        awaited = waiting(task.view)
        names = joined(map(task.records.who, awaited.parties))
        halt = {"Halt it, and review its model": ["halt", *option, "--reason", "Its members are absent."]}
        yield Duty(
            say("Task {task} is past its deadline of {date}.", task=_link(task), date=date(progress.deadline)),
            [say("It waits for {what}" + (": {names}." if awaited.parties else "."), what=awaited.what, names=names)],
            {"Follow it, and end its phase when that is due": ["run", *option]}
            | (halt if progress.phase.is_training else reject),
        )


def _approval(task: TaskRecords) -> tuple[Sentence, dict[str, list[object]]]:
    view, needed = task.view, task.view.summary.terms.verifiers
    accepted = {event.args["account"] for event in view.history.named("Named")}
    admitted = [account for account in admitted_as(view.connection, Role.VERIFIER) if account != view.summary.owner]
    if len(panel := sorted(admitted, key=lambda account: account not in accepted)[:needed]) < needed:
        return say("It cannot be approved until {count} more verifiers are admitted.", count=needed - len(panel)), {}
    command = ["approve", "--task", task.id, *(part for account in panel for part in ("--verifier", account))]
    rows, custom = "your labelled rows in rows.csv", bool(task.spec and task.spec.model.code)
    choice = f"Approve it, with {rows}{', and its code in model.py' * custom}"
    words = "The command appoints {panel}" + ("." if accepted.issuperset(panel) else ", whom the owner must accept.")
    return say(words, panel=joined(map(task.records.who, panel))), {
        choice: [*command, "--data", "rows.csv", *["--code", "model.py"] * custom]
    }


def _model(task: TaskRecords) -> Iterator[Duty]:
    records, option, last = task.records, ["--task", task.id], task.model_events.last("Monitored", "StatusSet")
    status = task.model_events.last("StatusSet")
    if last and last is failed_test(task) and (not status or status.args["status"] == ModelStatus.ACTIVE):
        reason = ["--reason", "It failed its test on new rows."]
        yield Duty(
            say("The model of task {task} still answers, after a test that it may not have passed.", task=_link(task))
            if not task.findings(last.args["report"])
            else say("The model of task {task} failed its monitoring, and still answers.", task=_link(task)),
            [say("On {when}, {what}", when=records.when(last), what=sentence(records, last))],
            {
                "Suspend it": ["suspend", *option, *reason],
                "Revoke it for good": ["revoke", *option, *reason],
                "Test it again, on labelled rows in rows.csv": ["monitor", "rows.csv", *option],
            },
        )
    earlier = task.spec.predecessor if task.model_events.last("Published") and task.spec else None
    events = records.task(earlier).model_events if earlier else None
    if events and events.last("Published") and not events.last("SuccessorNamed"):
        yield Duty(
            say("The model of task {task} was trained from that of task {earlier}.", task=_link(task), earlier=earlier),
            ["Both are published, and the older contract names no successor."],
            {"Name the successor": ["supersede", *option]},
        )


def _link(task: TaskRecords) -> Link:
    return Link(task.id, f"/task/{task.id}")
