"""Wherever a member's blobs are kept: at the hubs, and in its own Kubo node if it has one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from fedledger.protocol.errors import BadBlob, FedledgerError, Unavailable
from fedledger.protocol.task import Cid
from fedledger.runtime.hubs import HubPool, each, gravest, likely
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import BlobStore, MissingBlob, Tampered

_Source = tuple[Callable[[], bytes], Callable[[bytes], object]]
"""How to read a blob somewhere, and how to mend it there."""


class Stores:
    def __init__(self, own: BlobStore | None, pool: HubPool, former: Callable[[], BlobStore | None]) -> None:
        """`former` starts a node that the home has from before it used hubs, which may hold what no hub does."""
        self.own, self._pool, self._former = own, pool, former

    @property
    def is_single(self) -> bool:
        """Whether all blobs are in this home's node as soon as they are stored."""
        return bool(self.own and not self._pool.others() and not self.own.has_peers())

    def put(self, blob: bytes) -> Cid:
        failures = each(self._pool.others(), lambda hub: hub.put(blob))
        try:
            if self.own:
                return self.own.put(blob)
        except Unavailable:
            if failures:
                raise
        if failures:
            raise gravest(failures)
        return cids.of(blob)

    def get(self, cid: Cid, limit: int, seconds: float | None = None, keep: bool = False) -> bytes:
        """From the first that has sound bytes, which then replace any spoilt copy. To `keep` it pins it at home."""
        failures: list[FedledgerError] = []
        spoilt = []
        for read, mend in self._sources(cid, limit, seconds):
            try:
                blob = read()
            except Tampered as error:
                failures.append(error)
                spoilt.append(mend)
            except BadBlob:
                raise  # only a node of our own says so
            except FedledgerError as error:
                failures.append(error)
            else:
                for mend_it in spoilt:
                    with suppress(FedledgerError):
                        mend_it(blob)
                if keep and self.own and not any(map(_is_outage, failures[:1])):
                    self.own.put(blob) if failures else self.own.pin(cid)
                return blob
        # One store's word that a blob is missing or spoilt is not the last while another is away.
        outages = [error for error in failures if _is_outage(error)]
        raise gravest(outages or [error for error in failures if isinstance(error, Tampered)] or failures)

    def erase(self, task: int, blobs: Sequence[Cid]) -> None:
        """Everywhere, and it raises unless that is so. A hub reads from the chain which of a task's blobs are meant."""
        own = self.own or self._former()
        steps = [partial(hub.erase, task) for hub in self._pool.all()] + ([partial(own.erase, blobs)] if own else [])
        failures = []
        for step in steps:
            try:
                step()
            except FedledgerError as error:
                failures.append(str(error))
        if failures:
            raise Unavailable(
                f"{len(failures)} of {len(steps)} stores may still hold the updates; run `unpin` later. "
                f"{' '.join(failures)}"
            )

    def _sources(self, cid: Cid, limit: int, seconds: float | None) -> Iterator[_Source]:
        hubs = likely(self._pool.others())
        if self.own:
            yield partial(self.own.get, cid, limit, seconds, offline=bool(hubs)), self.own.put
        for hub in hubs:
            yield partial(hub.get, cid, limit, seconds), hub.put
        if self.own and hubs:
            yield partial(_from_peers, self.own, cid, limit, seconds), self.own.put
        if not self.own and (former := self._former()):
            yield partial(former.get, cid, limit, offline=True), former.put


def _from_peers(own: BlobStore, cid: Cid, limit: int, seconds: float | None) -> bytes:
    return own.get(cid, limit, seconds, offline=not own.has_peers())


def _is_outage(error: FedledgerError) -> bool:
    return not isinstance(error, MissingBlob | Tampered)
