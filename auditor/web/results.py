"""A model's results: the auditor's measures and curves, whether they meet the policy, and the sites' own claims."""

from collections.abc import Iterator

from fedledger.auditor.web.charts import Chart, Series
from fedledger.auditor.web.figures import Page, Sheet, joined, say
from fedledger.auditor.web.records import TaskRecords
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.findings import Evaluation
from fedledger.protocol.task import Policy
from fedledger.protocol.units import WHOLE
from fedledger.runtime import site_claims

_BOUNDS = {
    "accuracy": "max_group_gap",
    "balanced_accuracy": "max_group_gap",
    "r2": "max_group_gap",
    "true_positive_rate": "max_error_gap",
    "false_positive_rate": "max_error_gap",
    "share_selected": "max_selection_gap",
}


def results_of(task: TaskRecords) -> Page:
    findings = task.findings(task.report)
    if not findings or not (evaluation := findings.evaluation):
        absence = "None were measured." if task.ending else "They are measured at certification."
        return {"evaluation": None, "no_results": "They are unavailable." if task.report and not findings else absence}
    parts = [("all", evaluation.rows, evaluation.figures), *((g.name, g.rows, g.figures) for g in evaluation.groups)]
    rows = [
        [name, count, _words(measure), figure.value, figure.low, figure.high]
        for name, count, figures in parts
        for measure, figure in figures.items()
    ]
    policy = task.view.policy
    return {
        "evaluation": evaluation,
        "results": Sheet("results", ["group", "rows", "measure", "value", "95% from", "to"], rows),
        "thresholds": Sheet("policy", ["measure", "value", "must be", "policy"], list(_thresholds(evaluation, policy))),
        "gaps": Sheet("gaps", ["gap in", "between", "size", "at most", "policy"], list(_gaps(evaluation, policy))),
        "result_charts": list(_charts(evaluation)),
        "sites": Sheet("sites", ["site", "rows", "what it claims"], list(_claims(task))),
    }


def _words(measure: str) -> str:
    known = {"r2": "R²", "auroc": "AUROC", "auprc": "AUPRC", "rmse": "RMSE", "brier": "Brier score"}
    return known.get(measure, measure.replace("_", " "))


def _thresholds(evaluation: Evaluation, policy: Policy) -> Iterator[list[object]]:
    name, quality, constant = evaluation.quality_name, evaluation.quality, evaluation.constant
    above = say("above a constant answer's {constant}", constant=float(constant))
    yield [f"{name}, at the low end of its interval", quality.low, above, _met(quality.low > constant)]
    for measure, value, least in (
        (name, quality.value, policy.min_quality),
        (f"{name} under attack", evaluation.robustness, policy.min_robustness),
    ):
        if value is not None:
            bound = [f"at least {least / WHOLE:g}", _met(WHOLE * value >= least)] if least else [None, "sets no bound"]
            yield [measure, value, *bound]


def _gaps(evaluation: Evaluation, policy: Policy) -> Iterator[list[object]]:
    for measure, limit in _BOUNDS.items():
        values = sorted((g.figures[measure].value, g.name) for g in evaluation.groups if measure in g.figures)
        if len(values) > 1:
            (low, lowest), (high, highest), most = values[0], values[-1], getattr(policy, limit)
            between = say(
                "{low} for {lowest}, and {high} for {highest}", lowest=lowest, low=low, highest=highest, high=high
            )
            is_met = WHOLE * min(1, high - low) <= most
            bound = [most / WHOLE, _met(is_met)] if most < WHOLE else [None, "sets no bound"]
            yield [_words(measure), between, high - low, *bound]


def _met(is_met: bool) -> str:
    return "met" if is_met else "not met"


def _charts(evaluation: Evaluation) -> Iterator[Chart]:
    for title, x_name, points, diagonal in (
        ("ROC curve: the true positive rate", "false positive rate", evaluation.roc, "chance"),
        ("Calibration: the true share of cases", "predicted probability", evaluation.calibration, "perfect"),
    ):
        if points:
            lines = [Series("the model", [(x, y, "") for x, y in points]), Series(diagonal, [(0, 0, ""), (1, 1, "")])]
            yield Chart(title, x_name, lines, x_step=0.1)


def _claims(task: TaskRecords) -> Iterator[list[object]]:
    for account, cid in site_claims.claimed(task.view).items() if task.view.ledger.version > 1 else ():
        try:
            summary = site_claims.summary_at(cid, task.fetch)
        except FedledgerError:
            yield [task.records.who(account), None, "Its summary is unavailable."]
            continue
        figures = (summary.figures if summary else {}).items()
        claims = joined(say("{name} {value}", name=_words(name), value=value) for name, value in figures)
        nothing = "It kept too few rows back to say anything." if summary else "What it sent is no summary."
        yield [task.records.who(account), summary and summary.rows, claims if figures else nothing]
