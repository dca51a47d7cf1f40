"""From a command's options to the object that does its work."""

import getpass
import sys
from pathlib import Path

import fedledger
from fedledger.cli.output import show_notice


def opened[S: fedledger.Participant | fedledger.Datasets | fedledger.LocalNetwork](
    kind: type[S], home: Path, password_file: Path | None = None
) -> S:
    def ask() -> str:
        if not (home / "key.json").exists():
            return new_password("--password-file, or set FEDLEDGER_PASSWORD_FILE")
        return _ask("Password of the key: ", "--password-file, or set FEDLEDGER_PASSWORD_FILE")

    return kind(home, password=ask, password_file=password_file, on_progress=show_notice)


def new_password(remedy: str = "--new-password-file") -> str:
    if (given := _ask("New password of the key: ", remedy)) != _ask("Again: ", remedy):
        raise fedledger.BadKey("The two passwords differ.")
    return given


def _ask(prompt: str, remedy: str) -> str:
    if not sys.stdin.isatty():
        raise fedledger.BadKey(f"There is no terminal to ask for the key's password. Pass {remedy}.")
    return getpass.getpass(prompt)
