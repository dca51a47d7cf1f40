"""The embedded chain's older blocks, and its state after the last of them, so that a start replays only what follows.

It is a cache. If it is lost or damaged, or belongs to another journal, it is made again from the journal.
"""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fedledger.network.journal import Journal

Json = dict[str, Any]

_TABLES = """
CREATE TABLE IF NOT EXISTS checkpoint (block, time, offset, mark, state);
CREATE TABLE IF NOT EXISTS blocks (number INTEGER PRIMARY KEY, hash UNIQUE, content);
CREATE TABLE IF NOT EXISTS receipts (hash PRIMARY KEY, block, content);
CREATE TABLE IF NOT EXISTS logs (block, address, subject, content);
CREATE INDEX IF NOT EXISTS logs_by_subject ON logs (subject, block);
CREATE INDEX IF NOT EXISTS logs_by_address ON logs (address, block);
"""


@dataclass(frozen=True)
class Checkpoint:
    block: int
    time: int
    offset: int
    """In the journal."""
    mark: str
    state: str
    """As anvil loads it."""


class Archive:
    def __init__(self, path: Path, journal: Journal) -> None:
        self.checkpoint: Checkpoint | None = None
        with suppress(sqlite3.DatabaseError):
            self._open(path)
        if not self.checkpoint or journal.mark(self.checkpoint.offset) != self.checkpoint.mark:
            self.close()
            path.unlink(missing_ok=True)
            self._open(path)

    def _open(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_TABLES)
        row = self._database.execute("SELECT * FROM checkpoint").fetchone()
        self.checkpoint = Checkpoint(*row) if row else None

    def close(self) -> None:
        self._database.close()

    @property
    def last(self) -> int:
        return self.checkpoint.block if self.checkpoint else -1

    def extend(self, blocks: Iterable[tuple[Json, list[Json]]], checkpoint: Checkpoint) -> None:
        """Each block comes with its whole transactions, and beside their receipts."""
        with self._database as database:
            for block, receipts in blocks:
                number = int(block["number"], 16)
                database.execute("INSERT INTO blocks VALUES (?, ?, ?)", (number, block["hash"], json.dumps(block)))
                for receipt in receipts:
                    row = receipt["transactionHash"], number, json.dumps(receipt)
                    database.execute("INSERT INTO receipts VALUES (?, ?, ?)", row)
                    logs = [
                        (number, one["address"], _subject(one["topics"]), json.dumps(one)) for one in receipt["logs"]
                    ]
                    database.executemany("INSERT INTO logs VALUES (?, ?, ?, ?)", logs)
            database.execute("DELETE FROM checkpoint")
            database.execute("INSERT INTO checkpoint VALUES (?, ?, ?, ?, ?)", tuple(vars(checkpoint).values()))
        self.checkpoint = checkpoint

    def block(self, name: int | str, transactions: bool = True) -> Json | None:
        """By its number or its hash."""
        found = self._one(f"SELECT content FROM blocks WHERE {'number' if isinstance(name, int) else 'hash'} = ?", name)
        if not found or transactions:
            return found
        return found | {"transactions": [one["hash"] for one in found["transactions"]]}

    def receipt(self, its_hash: str) -> Json | None:
        return self._one("SELECT content FROM receipts WHERE hash = ?", its_hash)

    def transaction(self, its_hash: str) -> Json | None:
        receipt = self.receipt(its_hash)
        block = receipt and self.block(receipt["blockHash"])
        return block["transactions"][int(receipt["transactionIndex"], 16)] if receipt and block else None

    def logs(self, query: Json, first: int, last: int) -> list[Json]:
        topics = [_choices(topic) for topic in query.get("topics") or ()]
        conditions, values = ["block BETWEEN ? AND ?"], list[object]((first, last))
        for column, wanted in (("address", _choices(query.get("address"))), ("subject", _subject(topics))):
            if wanted:
                conditions.append(f"{column} IN ({', '.join('?' * len(wanted))})")
                values += wanted
        rows = self._database.execute(
            f"SELECT content FROM logs WHERE {' AND '.join(conditions)} ORDER BY rowid", values
        )
        return [
            log
            for log in (json.loads(content) for (content,) in rows)
            if all(not wanted or set(log["topics"][at : at + 1]) & set(wanted) for at, wanted in enumerate(topics))
        ]

    def _one(self, query: str, value: int | str) -> Json | None:
        row = self._database.execute(query, (value.lower() if isinstance(value, str) else value,)).fetchone()
        return json.loads(row[0]) if row else None


def _subject(topics: list[Any]) -> Any:
    """An event's first indexed argument, such as its task."""
    return topics[1] if len(topics) > 1 else None


def _choices(wanted: str | list[str] | None) -> list[str]:
    return [choice.lower() for choice in ([wanted] if isinstance(wanted, str) else wanted or ())]
