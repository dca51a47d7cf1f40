"""The auditor's commands that examine: replay, bundles, certification, monitoring, the dossier and the dashboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedledger.cli.options import (
    DEFAULT_HOME,
    Code,
    HomePath,
    Json,
    NamedTask,
    PasswordFile,
    Task,
    Wait,
    absolute,
    address,
    group,
)
from fedledger.cli.output import evaluation_lines, note, report
from fedledger.protocol.errors import BadInput, CheckFailed, Unavailable
from fedledger.protocol.task import Phase, data_commitment

if TYPE_CHECKING:
    from fedledger.protocol.findings import Check, Findings

app = group("")

_PROBLEMS_SHOWN = 8

Public = Annotated[bool, typer.Option("--public", help="Run only the checks that need no key.")]


@app.command()
def audit(
    bundle: Annotated[Path | None, typer.Option(help="Check this exported file, with no chain and no IPFS.")] = None,
    signer: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", show_default="this home's key", help="Who must have signed the bundle."),
    ] = None,
    public: Public = False,
    code: Code = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Replay a task as numbered checks. Without the approving auditor's key, the public ones run."""
    from fedledger.auditor.audit import outcome
    from fedledger.auditor.bundle import bundle_audit
    from fedledger.auditor.sources import live_audit
    from fedledger.cli.access import reading, unlock
    from fedledger.runtime.home import Home, NodeConfig

    own = Home(home).address_if_any()
    if bundle:
        keys = unlock(home, password_file) if own and not public else None
        expected = address(signer) if signer else own
        with bundle_audit(bundle, expected, keys, NodeConfig(code=absolute(code))) as found:
            checks = found.run()
    else:
        with reading(home, task) as view:
            approval = view.history.last("Approved")
            is_approver = approval and approval.args["auditor"] == own
            if code:
                Home(home).keep_node_config(
                    view.id, Home(home).node_config(view.id).model_copy(update={"code": absolute(code)})
                )
            checks = (
                found := live_audit(view, unlock(home, password_file) if is_approver and not public else None)
            ).run()
            if is_approver and not public:
                Home(home).observe(view.id, checks=tuple(checks))
    result, evidence = outcome(checks), found.evidence
    origin = f"Task {evidence.task} of {evidence.tasks} on chain {evidence.chain_id}" + (
        f", signed by {evidence.auditor}" if bundle else ""
    )
    payload = {
        "task": evidence.task,
        "outcome": result,
        "passed": result == "passed",
        "auditor": evidence.auditor,
        "checks": checks,
    }
    report(
        as_json,
        payload,
        f"{origin}:",
        *(line for check in checks for line in _check_lines(check)),
        f"The audit {'is incomplete' if result == 'unavailable' else result}.",
    )
    raise typer.Exit({"failed": CheckFailed.exit_code, "unavailable": Unavailable.exit_code}.get(result, 0))


@app.command()
def export(
    file: Path,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Write a task's evidence as one signed zip archive. Private content stays encrypted in it."""
    from fedledger.auditor import bundle
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        blobs = bundle.export(view, keys, file)
    report(
        as_json,
        {"task": view.id, "file": str(file), "blobs": blobs},
        f"Wrote task {view.id} to {file}, with {blobs} blobs.",
    )


@app.command()
def certify(
    task: Task = None,
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Audit a finished task and test its model; then certify it, or reject it with the reasons."""
    from fedledger.auditor import certification
    from fedledger.cli.access import acting

    with acting(home, password_file, task, Phase.REVIEW if wait else None) as (view, keys):
        findings = certification.certify(view, keys)
    _conclude(view.id, findings, as_json, f"Task {view.id} is {'rejected' if findings.objections else 'certified'}.")


@app.command()
def monitor(
    file: Annotated[Path, typer.Argument(help="New labelled rows.")],
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Test a published model on new rows, and record the result on the chain."""
    from fedledger.auditor import monitoring
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        findings, notes = monitoring.monitor(view, keys, file)
    note(*notes)
    advice = (
        f"Consider `fedledger auditor suspend --task {view.id}`."
        if findings.objections
        else "The model still meets its policy."
    )
    _conclude(view.id, findings, as_json, f"Recorded. {advice}")


@app.command()
def check_file(
    file: Path,
    task: NamedTask,
    trainer: Annotated[str, typer.Option(metavar="ADDRESS")],
    salt: Annotated[str, typer.Option(help="What `trainer prove` printed.")],
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Check that a file is the one to which a trainer committed when it joined."""
    from fedledger.cli.access import reading
    from fedledger.files import file_hash

    try:
        commitment = data_commitment(bytes.fromhex(salt), file_hash(file))
    except BadInput:
        raise
    except ValueError:
        raise BadInput("--salt takes the 64 hex digits that `trainer prove` printed.") from None
    with reading(home, task) as view:
        wanted = {"task": task, "account": address(trainer), "commitment": commitment}
        event = next((event for event in view.history.named("DataCommitted") if event.args == wanted), None)
    if not event:
        raise CheckFailed(f"{trainer} did not commit to {file} with this salt in task {task}.")
    report(
        as_json,
        {"task": task, "transaction": event.transaction},
        f"{trainer} committed to {file} in transaction {event.transaction}.",
    )


@app.command("report")
def dossier(
    file: Annotated[Path, typer.Argument()] = Path("dossier.html"),
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write a task's model card and dossier, as one HTML file that needs nothing else."""
    from fedledger.auditor.web.dossier import dossier as write_up
    from fedledger.cli.access import reading

    with reading(home, task) as view:
        file.write_text(write_up(view), encoding="utf-8")
    report(as_json, {"task": view.id, "file": str(file)}, f"Wrote {file}.")


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8780,
    host: Annotated[str, typer.Option(help="Another address than loopback is for containers.")] = "127.0.0.1",
    home: HomePath = DEFAULT_HOME,
) -> None:
    """Serve the read-only dashboard. It opens no key."""
    from fedledger.auditor.web.server import serve
    from fedledger.cli.access import connected

    with connected(home) as connection:
        serve(connection, host, port, lambda url: report(False, None, f"The dashboard is at {url}. Ctrl-C stops it."))


def _check_lines(check: "Check") -> list[str]:
    lines = [f"{check.number:4}. {check.outcome:<11} {check.title}. {check.detail}".rstrip()]
    lines += [f"        [{problem.kind}] {problem}" for problem in check.problems[:_PROBLEMS_SHOWN]]
    more = len(check.problems) - _PROBLEMS_SHOWN
    return [*lines, f"        And {more} more, which --json lists."] if more > 0 else lines


def _conclude(task: int, findings: "Findings", as_json: bool, conclusion: str) -> None:
    payload = {
        "task": task,
        "passed": not findings.objections,
        "objections": findings.objections,
        "evaluation": findings.evaluation,
    }
    report(
        as_json,
        payload,
        *(evaluation_lines(findings.evaluation) if findings.evaluation else ()),
        *findings.objections,
        conclusion,
    )
    raise typer.Exit(CheckFailed.exit_code if findings.objections else 0)
