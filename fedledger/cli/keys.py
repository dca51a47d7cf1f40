import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    PasswordFile,
    group,
)
from fedledger.cli.output import note, report

app = group("This home's key.")


@app.command()
def new(home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False) -> None:
    """Make the home's key, in a password-protected keystore file, and print its address."""
    participant = opened(fedledger.Participant, home, password_file, confirm=True)
    address = participant.create_key()
    note(f"Back up {home / 'key.json'} and its password: they hold this participant's money and open its blobs.")
    report(as_json, {"address": address}, address)


@app.command()
def show(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Print the key's address. It needs no password."""
    address = fedledger.Participant(home).address
    report(as_json, {"address": address}, address)
