from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import new_password, opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    Consortium,
    HomePath,
    Json,
    Member,
    PasswordFile,
    group,
)
from fedledger.cli.output import moment, note, report

app = group("This home's keys.")


@app.command()
def new(home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False) -> None:
    """Make the home's key, in a password-protected keystore file, and print its address."""
    participant = opened(fedledger.Participant, home, password_file)
    address = participant.create_key()
    note(f"Back up {home / 'key.json'} and its password: they hold this participant's money and open its blobs.")
    report(as_json, {"address": address}, address)


@app.command()
def show(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Print the member's address. It needs no password."""
    member = fedledger.Participant(home)
    if member.key_address != member.address:
        note(f"Its present key, which pays its stakes, is {member.key_address}.")
    report(as_json, {"address": member.address, "key": member.key_address}, member.address)


@app.command()
def password(
    new_password_file: Annotated[
        Path | None, typer.Option(show_default="ask", help="A file whose first line is the new one.")
    ] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Put the key file under another password."""
    opened(fedledger.Participant, home, password_file).change_password(new_password_file or new_password)
    report(as_json, {"file": home / "key.json"}, "Changed. Older backups of the key still open with the old password.")


@app.command()
def rotate(
    signing: Annotated[bool, typer.Option(help="Replace the key that signs.")] = True,
    encryption: Annotated[bool, typer.Option(help="Replace the key for which others encrypt.")] = True,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Replace this member's keys. It keeps its name, reputation and money."""
    key = opened(fedledger.Participant, home, password_file).rotate_keys(signing=signing, encryption=encryption)
    report(
        as_json, {"key": key}, f"The signing key is {key}. Back up {home / 'key.json'} again, and restart any `run`."
    )


@app.command()
def recovery(
    address: Annotated[str, typer.Argument(metavar="ADDRESS|none")],
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Name the address that may replace this member's key if it is lost. While there is one, no auditor may."""
    named = None if address == "none" else address
    opened(fedledger.Participant, home, password_file).set_recovery(named)
    report(as_json, {"recovery": named}, f"{named or 'An auditor'} may replace this key, after 7 days.")


@app.command()
def offer(
    member: Member,
    key: Annotated[str, typer.Argument(metavar="NEW-KEY|none")],
    consortium: Consortium = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """As a member's recovery address or an auditor, offer its place to a new key. With none, withdraw the offer."""
    named = None if key == "none" else key
    ready_at = opened(fedledger.Participant, home, password_file).offer_key(member, named, consortium=consortium)
    offered = f"After {moment(ready_at)}, the new key's home can run `fedledger keys take`."
    report(as_json, {"key": named, "ready_at": ready_at}, offered if named else "The offer is withdrawn.")


@app.command()
def take(
    member: Member,
    consortium: Consortium = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Make this home's key that of a member whose place was offered to it."""
    address = opened(fedledger.Participant, home, password_file).take_key(member, consortium=consortium)
    report(as_json, {"address": address}, f"This home is now that of {address}. Back up {home / 'key.json'} again.")
