"""A task's model card and dossier, under the headings of the EU AI Act's Annex IV."""

from pathlib import Path

from fedledger.auditor.web.figures import Sheet
from fedledger.auditor.web.incidents import timeline
from fedledger.auditor.web.model_pages import model_page
from fedledger.auditor.web.records import Records
from fedledger.auditor.web.rendering import render
from fedledger.auditor.web.task_pages import task_page
from fedledger.files import require_replaceable, write_private
from fedledger.protocol.errors import BadOption
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.view import TaskView, seats_of

_MILESTONES = ("Proposed", "Approved", "Halted", "Stalled", "Certified", "Rejected", "Expired", "Cancelled")


def write_dossier(view: TaskView, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm", ""):
        raise BadOption(f"A dossier is HTML, so {path} must end in .html. For a PDF, print it from a browser.")
    require_replaceable(path, "a dossier", _is_dossier)
    write_private(path, _dossier(view))


def _is_dossier(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>Dossier of task " in file.read(1000)


def _dossier(view: TaskView) -> str:
    records, patient = Records(view.connection), TaskBlobs.of(view)
    _ = patient.spec, patient.findings()  # a dossier that lacked either would outlive the outage
    task = records.task(view.id)
    summary, history = task.view.summary, task.view.history
    joined = {summary.owner, *(event.args["account"] for event in history.named("Joined"))}
    parties = [
        [records.who(account), role.words + ", appointed but never joined" * (account not in joined), account]
        for account, (role, _) in seats_of(summary).items()
    ]
    parties += [[records.who(auditor), "auditor", auditor] for auditor in filter(None, [history.auditor()])]
    page = {
        **task_page(task),
        **model_page(task),
        "consortium": view.connection.consortium,
        "tasks": view.tasks.address,
        "policy_version": summary.policy_version,
        "time": view.tasks.clock(),
        "scored": sum(1 for record in task.rounds if record.verdict),
        "course": timeline("course", records, history.named(*_MILESTONES)),
        "parties": Sheet("parties", ["name", "role", "address"], parties),
    }
    return render("dossier.html", page, standalone=True)
