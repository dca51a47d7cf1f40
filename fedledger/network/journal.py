"""The embedded chain's record: every transaction and block time, from which a fresh anvil is rebuilt."""

import hashlib
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

from fedledger.files import write_private
from fedledger.protocol.errors import BadFile, require_version

FORMAT = 1
_TITLE = "fedledger-journal"
_MARK_BYTES = 65_536


class Journal:
    """A title line, then a line for each `tx RAW` and `mine TIME`."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            write_private(path, f"{_TITLE} {FORMAT}\n")
        with path.open("rb") as file:
            title = file.readline(64)
            name, _, version = title.decode(errors="replace").strip().partition(" ")
            if name != _TITLE or not version.isdigit():
                raise BadFile(f"{path} is not a chain journal. Restore it from a backup.")
            require_version(str(path), int(version), FORMAT)
            # A line that a crash cut short was never acknowledged.
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                self.size = content.rfind(b"\n") + 1
        self._path, self.start = path, len(title)
        self._descriptor = os.open(path, os.O_RDWR)
        os.ftruncate(self._descriptor, self.size)

    def replay(self, offset: int) -> Iterator[tuple[str, str, int]]:
        """Each line from there on, with the offset at which it ends."""
        with self._path.open("rb") as file:
            file.seek(offset)
            for line in file:
                kind, _, value = line.decode(errors="replace").strip().partition(" ")
                offset += len(line)
                yield kind, value, offset

    def mark(self, offset: int) -> str:
        """Tells this journal up to an offset from another, such as one that was restored from a backup."""
        first = max(0, offset - _MARK_BYTES)
        return hashlib.sha256(os.pread(self._descriptor, offset - first, first)).hexdigest()

    def append(self, *entries: tuple[str, object]) -> None:
        """All on disk, or none."""
        data = "".join(f"{kind} {value}\n" for kind, value in entries).encode()
        try:
            if os.pwrite(self._descriptor, data, self.size) != len(data):
                raise OSError("No space left on device")
            os.fsync(self._descriptor)
        except OSError:
            os.ftruncate(self._descriptor, self.size)
            raise
        self.size += len(data)

    def close(self) -> None:
        os.close(self._descriptor)
