from fedledger.cli.options import DEFAULT_HOME, HomePath, Json, PasswordFile, group
from fedledger.cli.output import note, report

app = group("This home's key.")


@app.command()
def new(home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False) -> None:
    """Make the home's key, in a password-protected keystore file, and print its address."""
    from fedledger.cli.access import password
    from fedledger.runtime.home import Home
    from fedledger.runtime.keys import create

    keys = create(Home(home), lambda: password(password_file, confirm=True))
    note(f"Back up {Home(home).key_file} and its password: they hold this participant's money and open its blobs.")
    report(as_json, {"address": keys.address}, keys.address)


@app.command()
def show(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Print the key's address. It needs no password."""
    from fedledger.runtime.home import Home

    report(as_json, {"address": Home(home).address()}, Home(home).address())
