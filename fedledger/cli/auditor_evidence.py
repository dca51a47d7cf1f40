"""The auditor's commands that examine: replay, bundles, certification, monitoring, the dossier and the dashboard."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    Code,
    HomePath,
    Json,
    NamedTask,
    PasswordFile,
    Sheet,
    Task,
    Wait,
    group,
)
from fedledger.cli.output import evaluation_lines, report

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
    auditor = opened(fedledger.Auditor, home, password_file)
    if bundle:
        found = auditor.audit_bundle(bundle, signer=signer, public=public, code=code)
    else:
        found = auditor.audit(task, public=public, code=code)
    signed = f", signed by {found.auditor}" if bundle else ""
    report(
        as_json,
        found,
        f"Task {found.task} of {found.tasks} on chain {found.chain_id}{signed}:",
        *_check_lines(found),
        f"The audit {'is incomplete' if found.outcome == 'unavailable' else found.outcome}.",
    )
    statuses = {"failed": fedledger.CheckFailed.exit_code, "unavailable": fedledger.Unavailable.exit_code}
    raise typer.Exit(statuses.get(found.outcome, 0))


@app.command()
def export(
    file: Path,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Write a task's evidence as one signed zip archive. Private content stays encrypted in it."""
    done = opened(fedledger.Auditor, home, password_file).export(file, task)
    report(as_json, done, f"Wrote task {done.task} to {file}, with {done.blobs} blobs.")


@app.command()
def certify(
    task: Task = None,
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Audit a finished task and test its model; then certify it, or reject it with the reasons."""
    found = opened(fedledger.Auditor, home, password_file).certify(task, wait=wait)
    _conclude(found, as_json, f"Task {found.task} is {'certified' if found.passed else 'rejected'}.")


@app.command()
def monitor(
    file: Annotated[Path, typer.Argument(help="New labelled rows.")],
    sheet: Sheet = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Test a published model on new rows, and record the result on the chain."""
    found = opened(fedledger.Auditor, home, password_file).monitor(file, task, sheet=sheet)
    advice = f"Consider `fedledger auditor suspend --task {found.task}`."
    _conclude(
        found,
        as_json,
        f"Recorded. {'The model still meets its policy.' if found.passed else advice}",
        "rows of this file",
    )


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
    transaction = opened(fedledger.Auditor, home).check_file(file, task, trainer, salt)
    done = f"{trainer} committed to {file} in transaction {transaction}."
    report(as_json, {"task": task, "transaction": transaction}, done)


@app.command("report")
def dossier(
    file: Annotated[Path, typer.Argument()] = Path("dossier.html"),
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write a task's model card and dossier, as one HTML file that needs nothing else."""
    done = opened(fedledger.Auditor, home).report(file, task)
    report(as_json, {"task": done.task, "file": file}, f"Wrote {file}.")


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8780,
    host: Annotated[str, typer.Option(help="Another address than loopback is for containers.")] = "127.0.0.1",
    home: HomePath = DEFAULT_HOME,
) -> None:
    """Serve the read-only dashboard. It opens no key."""
    with opened(fedledger.Auditor, home).dashboard(port=port, host=host) as url, suppress(KeyboardInterrupt):
        report(False, None, f"The dashboard is at {url}. Ctrl-C stops it.")
        threading.Event().wait()


def _check_lines(found: fedledger.AuditReport) -> Iterator[str]:
    for check in found.checks:
        yield f"{check.number:4}. {check.outcome:<11} {check.title}. {check.detail}".rstrip()
        yield from (f"        [{problem.kind}] {problem}" for problem in check.problems[:_PROBLEMS_SHOWN])
        if (more := len(check.problems) - _PROBLEMS_SHOWN) > 0:
            yield f"        And {more} more, which --json lists."


def _conclude(found: fedledger.Assessment, as_json: bool, conclusion: str, *which_rows: str) -> None:
    results = evaluation_lines(found.evaluation, *which_rows) if found.evaluation else ()
    report(as_json, found, *results, *found.objections, conclusion)
    raise typer.Exit(0 if found.passed else fedledger.CheckFailed.exit_code)
