"""A task's model card and dossier, under the headings of the EU AI Act's Annex IV."""

from fedledger.auditor.web.figures import Sheet
from fedledger.auditor.web.records import Records
from fedledger.auditor.web.rendering import render
from fedledger.auditor.web.task_pages import model_page, task_page
from fedledger.models.families import family_of
from fedledger.protocol.schema import Category, Number
from fedledger.runtime.lineage import privacy_of
from fedledger.runtime.view import TaskView


def dossier(view: TaskView) -> str:
    records = Records(view.connection)
    task = records.task(view.id)
    spec, summary = task.blobs.spec, task.view.summary
    if task.ending and any(task.ending.args["report"]):
        task.blobs.findings()  # a dossier with its results silently missing would mislead
    columns = [[column.name, _described(column)] for column in spec.data.columns]
    auditor = task.view.history.auditor()
    roles = {
        "owner": [summary.owner],
        "auditor": [auditor] if auditor else [],
        "trainer": summary.trainers,
        "verifier": summary.verifiers,
    }
    parties = [[records.who(account), role, account] for role, accounts in roles.items() for account in accounts]
    page = {
        **task_page(records, task),
        **model_page(records, task),
        "consortium": view.connection.consortium,
        "tasks": view.tasks.address,
        "family": family_of(spec),
        "privacy": privacy_of(view),
        "policy_version": summary.policy_version,
        "time": view.tasks.clock(),
        "columns": Sheet("columns", ["column", "as the model takes it"], columns),
        "parties": Sheet("parties", ["name", "role", "address"], parties),
    }
    return render("dossier", page, standalone=True)


def _described(column: Number | Category) -> str:
    parts = [column.description] if column.description else []
    if isinstance(column, Category):
        parts.append(f"one of {', '.join(column.values)}")
    else:
        parts.append(f"number{f' in {column.unit}' if column.unit else ''}, {column.mean:g} ± {column.scale:g}")
        parts += [f"held within {column.usual[0]:g} to {column.usual[1]:g}"] if column.usual else []
        parts += [f"refused outside {column.possible[0]:g} to {column.possible[1]:g}"] if column.possible else []
        parts.append(f"{column.fill:g} if missing")
    return "; ".join(parts + [f"{' and '.join(column.missing)} stand for no value"] * bool(column.missing))
