"""From a home and a password to a connection, a key and a task."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from fedledger.arguments import PathLike, home_path
from fedledger.progress import OnProgress, reporting_to
from fedledger.protocol.errors import BadKey
from fedledger.protocol.task import Phase
from fedledger.runtime import keys as key_files
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.home import Home, read_consortium
from fedledger.runtime.keys import Keys
from fedledger.runtime.retry import wait_until
from fedledger.runtime.view import TaskView, latest_task_of


class Session:
    def __init__(
        self,
        home: PathLike | None = None,
        *,
        password: str | Callable[[], str] | None = None,
        password_file: PathLike | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """Nothing is opened until a method needs it. Inside `with`, the connection stays open between methods.

        Args:
            home: This participant's folder. By default FEDLEDGER_HOME, or else ~/.fedledger.
            password: The key's password, or a function that asks for it.
            password_file: A file whose first line is the password. By default FEDLEDGER_PASSWORD_FILE.
            on_progress: Is called with a `Notice` for each step of long work, and for each warning.
        """
        self._home = Home(home_path(home))
        self._given_password, self._password_file, self._on_progress = password, password_file, on_progress
        self._held: ExitStack | None = None
        self._connection: Connection | None = None

    @property
    def home(self) -> Path:
        """This participant's folder."""
        return self._home.path

    def __enter__(self) -> Self:
        self._held = self._held or ExitStack()
        return self

    def __exit__(self, *_: object) -> None:
        held, self._held, self._connection = self._held, None, None
        if held:
            held.close()

    def _password(self) -> str:
        if isinstance(self._given_password, str):
            return self._given_password
        if path := self._password_file or os.environ.get("FEDLEDGER_PASSWORD_FILE"):
            return key_files.read_password(Path(path))
        if self._given_password is None:
            raise BadKey("The key needs its password. Give `password` or `password_file`.")
        self._given_password = self._given_password()  # so that nobody is asked twice
        return self._given_password

    def _adopt(self, consortium: PathLike | None) -> None:
        if consortium:
            self._home.adopt(read_consortium(Path(consortium)).without_secret())

    @cached_property
    def _keys(self) -> Keys:
        return key_files.unlock(self._home, self._password)

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with reporting_to(self._on_progress), ExitStack() as own:
            connection = self._connection or (self._held or own).enter_context(connect(self._home))
            if self._held:
                self._connection = connection
            yield connection

    @contextmanager
    def _signing(self) -> Iterator[tuple[Connection, Keys]]:
        with self._connected() as connection:
            self._keys.require_fit_for(connection.consortium.chain_id)
            key_files.grant_access(self._home, self._keys)
            yield connection, self._keys

    @contextmanager
    def _reading(self, task: int | None) -> Iterator[TaskView]:
        with self._connected() as connection:
            yield TaskView(connection, task)

    @contextmanager
    def _acting(self, task: int | None, once: Phase | None = None) -> Iterator[tuple[TaskView, Keys]]:
        """By default on the latest task in which this key has a role, or else the latest. `once` waits for a phase."""
        with self._signing() as (connection, keys):
            chosen = latest_task_of(connection, keys.address) if task is None else task
            if once and chosen and chosen > 0:
                wait_until(lambda: connection.ledgers.of(chosen)[0].tasks.progress(chosen)[0].phase >= once, connection)
            yield TaskView(connection, chosen), keys
