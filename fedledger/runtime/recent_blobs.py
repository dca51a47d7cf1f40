"""The blobs of the latest round or two, since a verifier reads each update three times and should fetch it once."""

import tempfile
from contextlib import suppress
from typing import IO

from fedledger.protocol.task import MAX_TRAINERS, Cid
from fedledger.runtime.connection import Connection
from fedledger.storage import cid as cids

_SMALL_BYTES = 32_768
_MOST_BYTES = 4 * 2**30


class RecentBlobs:
    """A `Fetch` that also pins what it reads, so that a member's own node keeps what that member relied on."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._kept: dict[Cid, tuple[int, bytes | IO[bytes]]] = {}

    def __call__(self, cid: Cid, limit: int, seconds: float | None) -> bytes:
        size, kept = self._kept.get(cid, (limit + 1, b""))
        if size <= limit:
            if isinstance(kept, bytes):
                return kept
            kept.seek(0)
            if cids.of(blob := kept.read()) == cid:
                return blob
        store = self._connection.store
        blob = store.get(cid, limit, seconds, keep=True)
        with suppress(OSError):  # a full disk only costs a second fetch
            if len(blob) <= _SMALL_BYTES:
                self._keep(cid, len(blob), blob)
            elif not store.own:
                (file := tempfile.TemporaryFile(dir=self._connection.home.path, buffering=0)).write(blob)  # noqa: SIM115
                self._keep(cid, len(blob), file)
        return blob

    def _keep(self, cid: Cid, size: int, content: bytes | IO[bytes]) -> None:
        self._kept[cid] = size, content
        while len(self._kept) > 2 * MAX_TRAINERS or sum(size for size, _ in self._kept.values()) > _MOST_BYTES:
            _, oldest = self._kept.pop(next(iter(self._kept)))
            if not isinstance(oldest, bytes):
                oldest.close()
