"""The embedded chain's record: every transaction and block time, from which a fresh anvil is rebuilt."""

import os
from collections.abc import Iterator
from pathlib import Path

from fedledger.files import write_private
from fedledger.protocol.errors import BadFile, require_version

FORMAT = 1
_TITLE = "fedledger-journal"


class Journal:
    """A title line, then a line for each `tx RAW` and `mine TIME`."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            write_private(path, f"{_TITLE} {FORMAT}\n")
        content = path.read_bytes()
        # A line that a crash cut short was never acknowledged.
        self._size = content.rfind(b"\n") + 1
        title, *self._lines = content[: self._size].decode(errors="replace").splitlines() or [""]
        name, _, version = title.partition(" ")
        if name != _TITLE or not version.isdigit():
            raise BadFile(f"{path} is not a chain journal. Restore it from a backup.")
        require_version(str(path), int(version), FORMAT)
        self._descriptor = os.open(path, os.O_WRONLY)
        os.ftruncate(self._descriptor, self._size)

    def replay(self) -> Iterator[tuple[str, str]]:
        lines, self._lines = self._lines, []
        for line in lines:
            kind, _, value = line.partition(" ")
            yield kind, value

    def append(self, *entries: tuple[str, object]) -> None:
        """All on disk, or none."""
        data = "".join(f"{kind} {value}\n" for kind, value in entries).encode()
        try:
            if os.pwrite(self._descriptor, data, self._size) != len(data):
                raise OSError("No space left on device")
            os.fsync(self._descriptor)
        except OSError:
            os.ftruncate(self._descriptor, self._size)
            raise
        self._size += len(data)

    def close(self) -> None:
        os.close(self._descriptor)
