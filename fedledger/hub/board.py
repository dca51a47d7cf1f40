"""The signed messages of running tasks. A hub keeps them on disk for two rounds, and reads nothing but their heads."""

import asyncio
import secrets
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from fedledger.hub.client import Interest
from fedledger.hub.limits import MESSAGES_A_ROUND
from fedledger.protocol.messages import Message
from fedledger.protocol.task import Address, has_seat, seats


@dataclass(frozen=True)
class _Pinned:
    cursor: int
    task: int
    round: int
    kind: int
    sender: Address
    content: str


class Board:
    def __init__(self, path: Path) -> None:
        self.epoch, self.cursor = secrets.token_hex(8), 0
        self._by_task: dict[int, dict[tuple[Address, str], _Pinned]] = defaultdict(dict)
        self._counts: Counter[tuple[int, int, Address]] = Counter()
        self._listeners: dict[tuple[int, int], set[asyncio.Event]] = defaultdict(set)
        try:
            self._open(path)
        except sqlite3.DatabaseError:  # members send again what a hub has lost
            path.unlink()
            self._open(path)

    def _open(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;"
            "CREATE TABLE IF NOT EXISTS messages (cursor INTEGER PRIMARY KEY, task, round, kind, sender, content);"
        )
        for row in self._database.execute("SELECT * FROM messages ORDER BY cursor"):
            self._hold(_Pinned(*row))

    def close(self) -> None:
        self._database.close()

    def add(self, sender: Address, message: Message) -> bool:
        """False if the sender has used up its allowance for the round."""
        step = message.step
        pinned = _Pinned(self.cursor + 1, step.task, step.round, message.kind, sender, message.encode().hex())
        if (sender, pinned.content) in self._by_task[step.task]:
            return True
        if self._counts[step.task, step.round, sender] >= MESSAGES_A_ROUND:
            return False
        self._hold(pinned)
        with suppress(sqlite3.OperationalError):  # a full disk must not stop a round
            self._database.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", tuple(vars(pinned).values()))
        for listener in self._listeners[step.task, message.kind]:
            listener.set()
        return True

    def after(self, cursor: int, interest: Interest, reader: Address) -> list[str]:
        """Its own messages are no news to a reader that has been following."""
        newer = takewhile(lambda one: one.cursor > cursor, reversed(self._by_task[interest.task].values()))
        wanted = (one for one in newer if has_seat(interest.kinds, one.kind) and not (cursor and one.sender == reader))
        return [one.content for one in wanted][::-1]

    def forget(self, task: int, before_round: int) -> None:
        if old := [key for key, one in self._by_task[task].items() if one.round < before_round]:
            for one in map(self._by_task[task].pop, old):
                del self._counts[task, one.round, one.sender]
            with suppress(sqlite3.OperationalError):
                self._database.execute("DELETE FROM messages WHERE task = ? AND round < ?", (task, before_round))

    @contextmanager
    def waking(self, interest: Interest, listener: asyncio.Event) -> Iterator[None]:
        groups = [self._listeners[interest.task, kind] for kind in seats(interest.kinds)]
        for group in groups:
            group.add(listener)
        try:
            yield
        finally:
            for group in groups:
                group.remove(listener)

    def _hold(self, pinned: _Pinned) -> None:
        self._by_task[pinned.task][pinned.sender, pinned.content] = pinned
        self._counts[pinned.task, pinned.round, pinned.sender] += 1
        self.cursor = pinned.cursor
