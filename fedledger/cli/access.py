"""From a command's options to the object that does its work."""

import getpass
import sys
from pathlib import Path
from typing import TypeVar

import fedledger
from fedledger.cli.output import show_notice

S = TypeVar("S", bound="fedledger.Participant | fedledger.Datasets")


def opened(kind: type[S], home: Path, password_file: Path | None = None, confirm: bool = False) -> S:
    def ask() -> str:
        if not sys.stdin.isatty():
            raise fedledger.BadKey(
                "There is no terminal to ask for the key's password. "
                "Pass --password-file, or set FEDLEDGER_PASSWORD_FILE."
            )
        given = getpass.getpass("Password of the key: ")
        if confirm and getpass.getpass("Again: ") != given:
            raise fedledger.BadKey("The two passwords differ.")
        return given

    return kind(home, password=ask, password_file=password_file, on_progress=show_notice)
