"""What a task's page says: its terms, its course and its latest audit."""

from contextlib import suppress

from fedledger.auditor.audit import NOT_CERTIFIED, NOT_PUBLISHED
from fedledger.auditor.web import money
from fedledger.auditor.web.charts import Chart, Series
from fedledger.auditor.web.events import sentence
from fedledger.auditor.web.figures import Page, Sentence, Sheet, blob, date, joined, say, transaction
from fedledger.auditor.web.incidents import incidents
from fedledger.auditor.web.records import TaskRecords
from fedledger.auditor.web.results import results_of
from fedledger.auditor.web.scores import scores_of
from fedledger.models.families import family_of
from fedledger.participant.status import waiting
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.findings import Findings
from fedledger.protocol.schema import Category, Label, Number
from fedledger.protocol.task import Phase
from fedledger.runtime.lineage import privacy_of


def heading(task: TaskRecords) -> Page:
    view, ending = task.view, task.ending
    return {
        "id": view.id,
        "progress": view.progress,
        "terms": view.summary.terms,
        "spec": task.spec,
        "spec_link": blob(view.id, view.summary.terms.spec),
        "owner": task.records.who(view.summary.owner),
        "contract": view.ledger.registry.published(view.id),
        "is_trained": any(one.digest not in (None, view.history.round(0).digest) for one in task.rounds),
        "lacks": task.lacks(),
        "ending": ending
        and say("On {when}: {what}", when=task.records.when(ending), what=sentence(task.records, ending)),
        "ending_link": ending and transaction(ending.transaction),
        "report_link": task.report and blob(view.id, task.report),
    }


def task_page(task: TaskRecords) -> Page:
    view, findings = task.view, task.findings(task.report) or Findings()
    observed, awaited = view.connection.home.observed(view.id), waiting(view)
    curve = findings.curve or observed.curve
    points = [(point, f"/task/{view.id}/round/{point.round}") for point in curve]
    quality = "Quality" if not task.spec else "Balanced accuracy" if task.spec.data.label.classes else "R²"
    columns = [task.spec.data.label, *task.spec.data.columns] if task.spec else []
    return {
        **heading(task),
        **results_of(task),
        **scores_of(task),
        **_audit(task, findings, observed),
        "terms_in_words": terms_in_words(task),
        "waiting": awaited,
        "awaited": joined(map(task.records.who, awaited.parties)),
        "awaits_owner": view.progress.phase == Phase.AGGREGATE and awaited.parties == [view.summary.owner],
        "chart": Chart(
            f"{quality} on the verification set, by round",
            "round",
            [
                Series("as it is", [(point.round, point.quality, link) for point, link in points]),
                Series("under attack", [(point.round, point.robustness, link) for point, link in points]),
            ],
        ),
        "curve": Sheet(
            "curve", ["round", "quality", "under attack"], [[p.round, p.quality, p.robustness] for p in curve]
        ),
        "columns": Sheet("columns", ["column", "what it holds"], [[one.name, _described(one)] for one in columns]),
        "money": money.of_task(task),
        "incidents": incidents([task]),
    }


def terms_in_words(task: TaskRecords) -> list[object]:
    terms, show, spec = task.view.summary.terms, task.view.currency.show, task.spec
    size = f"The terms are {terms.rounds} rounds, with {terms.verifiers} verifiers and {terms.trainers_to_start} or "
    pay = (
        f"A round pays up to {show(terms.round_reward)} to the trainers, and {show(terms.verifier_fee)} to each "
        f"verifier. A trainer stakes {show(terms.trainer_stake)}, a verifier {show(terms.verifier_stake)}, and the "
        f"owner {show(terms.owner_bond)}."
    )
    privacy = f"Its own privacy budget is ε = {terms.epsilon / 1000:g}." if terms.epsilon else "No noise is added."
    model: list[object] = []
    with suppress(FedledgerError):
        if spec:
            privacy, label = privacy_of(task.view, task.fetch), spec.data.label
            words = "The task is for {family}, to predict {label}."
            model = [say(words, family=family_of(spec).describe(), label=label.name)]
    return [*model, f"{size}more trainers.", pay if terms.is_paid else "It has no rewards and no stakes.", privacy]


def _audit(task: TaskRecords, report: Findings, observed: Findings) -> Page:
    """The latest: the one on which the task's ending rests, or a later one from this home."""
    ending, (block, time) = task.ending, observed.checked_at or (-1, 0)
    if ending and report.checks and block < ending.block:
        checks, made = report.checks, f"just before the task was {ending.name.lower()}, on {task.records.when(ending)}"
    else:
        checks, made = observed.checks, f"on {date(time)}" if time else "at a time that was not recorded"
    since = {
        NOT_CERTIFIED: task.view.history.last("Certified") and "This audit came before the certificate.",
        NOT_PUBLISHED: task.model_events.last("Published") and "This audit came before publication.",
    }
    rows = []
    for check in checks:
        problems = (say("Problem: {problem}", problem=str(problem)) for problem in check.problems[:3])
        more = [f"There are {len(check.problems) - 3} more."] * (len(check.problems) > 3)
        detail = joined([since.get(check.detail) or check.detail, *problems, *more], " ")
        rows.append([check.number, check.title, check.outcome, detail])
    return {"checks": Sheet("audit", ["check", "what", "outcome", "detail"], rows), "audit_made": made}


def _described(column: Number | Category | Label) -> Sentence:
    parts: list[object] = [column.description] if column.description else []
    unit = [say("in {unit}", unit=column.unit)] if column.unit else []
    if isinstance(column, Label):
        classes = say("the label, one of {classes}", classes=joined(column.classes))
        merges = (
            say("{name} stands for {values}", name=name, values=joined(own)) for name, own in column.merge.items()
        )
        parts += [classes if column.classes else "the label, a number", *unit, *merges]
    elif isinstance(column, Category):
        parts.append(say("one of {values}", values=joined(column.values)))
    else:
        parts += [f"a number, {column.mean:g} ± {column.scale:g}", *unit]
        parts += [f"held within {column.usual[0]:g} to {column.usual[1]:g}"] if column.usual else []
        parts += [f"refused outside {column.possible[0]:g} to {column.possible[1]:g}"] if column.possible else []
        parts.append(f"{column.fill:g} if missing")
    return joined(parts + [say("no value if {codes}", codes=joined(column.missing))] * bool(column.missing), "; ")
