"""From a command's options to a connection, a key and a task."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Phase
from fedledger.runtime import keys as key_files
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import Keys
from fedledger.runtime.membership import wait_for_task
from fedledger.runtime.view import TaskView, latest_task_of


def password(path: Path | None, confirm: bool = False) -> str:
    if path:
        return key_files.read_password(path)
    if not sys.stdin.isatty():
        raise BadInput(
            "There is no terminal to ask for the key's password. Pass --password-file, or set FEDLEDGER_PASSWORD_FILE."
        )
    given = getpass.getpass("Password of the key: ")
    if confirm and getpass.getpass("Again: ") != given:
        raise BadInput("The two passwords differ.")
    return given


def unlock(home: Path, password_file: Path | None) -> Keys:
    return key_files.unlock(Home(home), lambda: password(password_file))


def connected(home: Path) -> AbstractContextManager[Connection]:
    return connect(Home(home))


@contextmanager
def signing(home: Path, password_file: Path | None) -> Iterator[tuple[Connection, Keys]]:
    with connect(Home(home)) as connection:
        keys = unlock(home, password_file)
        keys.require_fit_for(connection.consortium.chain_id)
        yield connection, keys


@contextmanager
def reading(home: Path, task: int | None) -> Iterator[TaskView]:
    with connect(Home(home)) as connection:
        yield TaskView(connection, task)


@contextmanager
def acting(
    home: Path, password_file: Path | None, task: int | None, once: Phase | None = None
) -> Iterator[tuple[TaskView, Keys]]:
    """By default on the latest task in which this key has a role, or else the latest. `once` waits for a phase."""
    with signing(home, password_file) as (connection, keys):
        task = task or latest_task_of(connection, keys.address)
        if once and task:
            wait_for_task(connection, task, once)
        yield TaskView(connection, task), keys
