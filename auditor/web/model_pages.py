"""What a model's page says: whether it still stands, where it came from, and what happened to it."""

from contextlib import suppress

from fedledger.auditor.web.events import sentence
from fedledger.auditor.web.figures import Page, say
from fedledger.auditor.web.incidents import timeline
from fedledger.auditor.web.records import TaskRecords
from fedledger.auditor.web.results import results_of
from fedledger.auditor.web.task_pages import heading
from fedledger.decisions.contract import DecisionModel, require_certified
from fedledger.predicting import plotting
from fedledger.predicting.model import Model
from fedledger.predicting.published import fetch_certified
from fedledger.protocol.errors import BadInput, CheckFailed
from fedledger.protocol.history import Event
from fedledger.protocol.task import ModelStatus, Phase


def model_page(task: TaskRecords) -> Page:
    page, registry, records = heading(task) | results_of(task), task.view.ledger.registry, task.records
    departure = None
    if page["contract"]:
        try:
            require_certified(DecisionModel(registry.chain, page["contract"]), registry)
        except CheckFailed as error:
            departure = str(error)
    warnings = filter(None, [_stop(task), failed_test(task), task.model_events.last("SuccessorNamed")])
    return page | {
        "state": state_of(task),
        "is_stopped": bool(_stop(task)),
        "warnings": [say("On {when}: {what}", when=records.when(one), what=sentence(records, one)) for one in warnings],
        "departure": departure,
        "life": timeline("history", records, task.model_events.events),
        **_curves(task),
    }


def state_of(task: TaskRecords) -> str:
    """Only a model about which there is nothing more to say is just "active"."""
    if (phase := task.view.progress.phase) != Phase.CERTIFIED:
        return phase.words if phase.ended else "not certified yet"
    events, stop, failure = task.model_events, _stop(task), failed_test(task)
    states = [
        not events.last("Published") and "not published",
        stop and stop.args["status"].words,
        failure and ("failed monitoring" if task.findings(failure.args["report"]) else "monitoring result unavailable"),
        events.last("SuccessorNamed") and "superseded",
    ]
    return ", ".join(state for state in states if isinstance(state, str)) or "active"


def failed_test(task: TaskRecords) -> Event | None:
    """The latest monitoring, unless its report shows that the model passed."""
    latest = task.model_events.last("Monitored")
    report = task.findings(latest.args["report"]) if latest else None
    return None if report and not report.objections else latest


def model_of(task: TaskRecords) -> Model:
    return Model(fetch_certified(task.view, blobs=task.blobs))


def _stop(task: TaskRecords) -> Event | None:
    latest = task.model_events.last("StatusSet")
    return latest if latest and latest.args["status"] != ModelStatus.ACTIVE else None


def _curves(task: TaskRecords) -> Page:
    """Nobody without a key can read a model that is not published."""
    if (spec := task.spec) and spec.model.family == "additive":
        with suppress(BadInput):
            panels = plotting.panels(model_of(task).curves(), spec.data)
            return {"curves": panels, "curves_caption": plotting.caption(spec.data)}
    return {"curves": []}
