"""The auditor's commands about members, and about the changes that take most auditors or a delay."""

from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import DEFAULT_HOME, HomePath, Json, Member, NamedTask, PasswordFile, group
from fedledger.cli.output import moment, report, table

app = group("")
Account = Annotated[str, typer.Argument(metavar="ADDRESS")]
Guests = Annotated[list[str] | None, typer.Option(metavar="NAME", help="An organisation. May be repeated.")]
Veto = Annotated[bool, typer.Option("--veto", help="Object to this change, which then needs most auditors.")]


@app.command()
def invite(
    trainer: Guests = None,
    verifier: Guests = None,
    owner: Guests = None,
    folder: Annotated[Path, typer.Option(help="Where to write them.")] = Path("invitations"),
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Write an invitation for each organisation, with which it registers and is admitted at once."""
    paths = opened(fedledger.Auditor, home, password_file).invite(
        trainers=trainer, verifiers=verifier, owners=owner, folder=folder
    )
    report(
        as_json, {"invitations": paths}, "Send each privately. It works once, within 14 days.", *table(paths.items())
    )


@app.command()
def admit(
    addresses: Annotated[list[str] | None, typer.Argument(metavar="[ADDRESS]...")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Admit participants, and list all that have registered. Confirm each address with its organisation first."""
    with opened(fedledger.Auditor, home, password_file) as auditor:
        if addresses:
            auditor.admit(addresses)
        rows = [vars(found) | {"roles": " ".join(found.roles)} for found in auditor.participants()]
    report(as_json, {"participants": rows}, *table([list(rows[0]), *(list(row.values()) for row in rows)]))


@app.command()
def refuse(
    account: Account, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Refuse a request for admission."""
    opened(fedledger.Auditor, home, password_file).refuse(account)
    report(as_json, {"address": account, "admitted": False}, f"Refused {account}.")


@app.command()
def restore(
    member: Member, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Lift a member's reputation to zero, so that it can enter tasks again."""
    found = opened(fedledger.Auditor, home, password_file).restore(member)
    report(as_json, found, f"The reputation of {found.name} is {found.reputation}.")


@app.command()
def appoint(
    account: Account,
    remove: Annotated[bool, typer.Option("--remove", help="Back removing it; the last auditor stays.")] = False,
    veto: Veto = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Back making a key an auditor of the consortium."""
    vote = opened(fedledger.Auditor, home, password_file).appoint(account, remove=remove, veto=veto)
    payload = vars(vote) | {"auditor": vote.passed != remove}
    report(as_json, payload, _outcome(vote, f"{vote.address} is {'no longer' if remove else 'now'} an auditor."))


@app.command()
def treasury(
    account: Account,
    veto: Veto = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Back sending slashed stakes to another address."""
    vote = opened(fedledger.Auditor, home, password_file).treasury(account, veto=veto)
    report(as_json, vote, _outcome(vote, f"{vote.address} is now the treasury."))


@app.command()
def hand_over(
    auditor: Member,
    task: NamedTask,
    veto: Veto = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Make another auditor a task's, with its keys and sets."""
    vote = opened(fedledger.Auditor, home, password_file).hand_over(task, auditor, veto=veto)
    report(as_json, vote, _outcome(vote, f"{vote.address} is now the auditor of task {task}."))


def _outcome(vote: fedledger.Vote, passed: str) -> str:
    if vote.passed or not vote.ready_at:
        return passed
    alone = "" if vote.vetoed else f", or when one repeats it after {moment(vote.ready_at)} and none has vetoed it"
    return f"Recorded. The change passes when most auditors have given this command{alone}."
