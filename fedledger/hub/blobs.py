"""A hub's blobs, in its Kubo node. It pins all that it is given or fetches, but for what was erased on request."""

import asyncio
import time
from collections.abc import Collection
from pathlib import Path

from fedledger.files import private_directory
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.task import Cid
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import FETCH_SECONDS, BlobStore, MissingBlob

_SMALL_BYTES = 2**18
_MOST_RECENT = 512
_RECENT_SECONDS = 30


class HubBlobs:
    def __init__(self, store: BlobStore, erased: Path) -> None:
        self._store, self._erased = store, erased
        # Each blob of a round is read several times within moments, and every verifier stores the round's messages.
        self._recent: dict[Cid, tuple[float, asyncio.Future[Cid], bytes]] = {}

    async def put(self, blob: bytes) -> None:
        cid = cids.of(blob) if len(blob) <= _SMALL_BYTES else await asyncio.to_thread(cids.of, blob)
        if (self._erased / cid.hex()).exists():
            raise NotAllowed("That blob was erased on its trainer's request.")
        if not (recent := self._lately(cid)):
            recent = time.monotonic(), asyncio.ensure_future(asyncio.to_thread(self._store.put, blob)), blob
            if len(blob) <= _SMALL_BYTES:
                self._recent[cid] = recent
        await asyncio.shield(recent[1])

    async def get(self, cid: Cid, limit: int, seconds: float) -> bytes:
        if (recent := self._lately(cid)) and len(recent[2]) <= limit:
            return recent[2]
        return await asyncio.to_thread(self._fetch, cid, limit, min(seconds, FETCH_SECONDS))

    async def erase(self, blobs: Collection[Cid]) -> None:
        for cid in blobs:
            (private_directory(self._erased) / cid.hex()).touch()
            self._recent.pop(cid, None)
        await asyncio.to_thread(self._store.erase, list(blobs))

    def _fetch(self, cid: Cid, limit: int, seconds: float) -> bytes:
        try:
            return self._store.get(cid, limit, offline=True)
        except MissingBlob:
            if (self._erased / cid.hex()).exists() or not self._store.has_peers():
                raise
        blob = self._store.get(cid, limit, seconds)
        self._store.pin(cid)
        return blob

    def _lately(self, cid: Cid) -> tuple[float, asyncio.Future[Cid], bytes] | None:
        recent, stale = self._recent, time.monotonic() - _RECENT_SECONDS
        while recent and (len(recent) > _MOST_RECENT or next(iter(recent.values()))[0] < stale):
            del recent[next(iter(recent))]
        found = recent.get(cid)
        return None if found and found[1].done() and found[1].exception() else found
