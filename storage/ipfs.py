"""Blobs in a Kubo node, through its RPC. `ipfshttpclient.connect()` refuses current Kubo, hence httpx."""

from collections.abc import Sequence
from typing import Any

import httpx

from fedledger.protocol.errors import BadBlob, Unavailable
from fedledger.protocol.task import Cid
from fedledger.storage import cid as cids
from fedledger.web_client import without_secrets

FETCH_SECONDS = 20.0
_SLOWEST_BYTES_PER_SECOND = 2**20
_ABSENCES = (b"not found", b"could not find", b"deadline exceeded", b"context canceled")


class MissingBlob(Unavailable):
    """Our node works, and no peer gave it the blob."""


class Tampered(BadBlob):
    """The bytes are not those that the CID names."""


class BlobStore:
    def __init__(self, url: str, fetch_seconds: float = FETCH_SECONDS) -> None:
        self.name = f"The IPFS node at {without_secrets(url)}"
        self._fetch_seconds = fetch_seconds
        # Loading the certificate store takes longer than most commands' requests, and plain HTTP never uses it.
        self._client = httpx.Client(
            base_url=f"{url}/api/v0/", timeout=300, trust_env=False, verify=url.startswith("https")
        )

    def put(self, blob: bytes) -> Cid:
        """Store and pin. The layout is spelled out, so that a node's own defaults cannot change the CID."""
        layout = {"cid-version": 1, "raw-leaves": False, "hash": "sha2-256", "chunker": f"size-{cids.CHUNK_BYTES}"}
        reply = self._post(
            "add",
            layout | {"max-file-links": cids.LINKS_PER_NODE, "quiet": True, "trickle": False},
            files={"file": blob},
        )
        # Kubo prints the hash before it pins, so a failure may follow it.
        if reply.is_error or b'"Hash"' not in reply.content or b'"error"' in reply.content:
            raise Unavailable(f"The IPFS node could not store a blob, and its disk may be full: {reply.text.strip()}")
        return cids.from_text(reply.json()["Hash"])

    def get(self, cid: Cid, limit: int, fetch_seconds: float | None = None, offline: bool = False) -> bytes:
        """Reads at most `limit` bytes, and gives up once nothing has arrived for `fetch_seconds`.

        A copy that this node's disk has spoilt is dropped, so that a sound one can take its place.
        """
        try:
            return self._cat(cid, limit, fetch_seconds, offline)
        except Tampered:
            self.erase([cid])
            if offline or not self.has_peers():
                raise
        return self._cat(cid, limit, fetch_seconds, offline)

    def _cat(self, cid: Cid, limit: int, fetch_seconds: float | None, offline: bool) -> bytes:
        name, patience = cids.to_text(cid), fetch_seconds or self._fetch_seconds
        missing = MissingBlob(f"No peer provides blob {name}. Check that its holder's IPFS node is up and connected.")
        query: dict[str, str | int] = {
            "arg": name,
            "length": limit + 1,
            "offline": offline,
            "timeout": f"{patience + limit / _SLOWEST_BYTES_PER_SECOND:.1f}s",
        }
        # Streamed, since a reply that holds its body is freed only by the garbage collector, long after its use.
        try:
            with self._client.stream("POST", "cat", params=query, timeout=patience) as reply:
                blob = b"".join(reply.iter_raw())
        except httpx.HTTPError as error:
            raise (missing if isinstance(error, httpx.ReadTimeout) else self._silent(error)) from None
        self._require_allowed(reply)
        if reply.is_error and not any(cause in blob for cause in _ABSENCES):
            raise Tampered(f"The copy of blob {name} cannot be read.")
        # A stream that fails midway still has status 200.
        if reply.is_error or len(blob) < min(limit + 1, int(reply.headers.get("X-Content-Length", 0))):
            raise missing
        if len(blob) > limit:
            raise BadBlob(f"Blob {name} is larger than the {limit:,} bytes that it can rightly take.")
        return verified(cid, blob)

    def pin(self, cid: Cid) -> None:
        """Keep a blob that has just been read; fetching alone does not."""
        reply = self._post("pin/add", {"arg": cids.to_text(cid), "timeout": f"{self._fetch_seconds}s"})
        if reply.is_error:
            raise Unavailable(f"The IPFS node could not pin {cids.to_text(cid)}: {reply.text.strip()}")

    def erase(self, blobs: Sequence[Cid]) -> None:
        """Unpins these and deletes whatever the node holds unpinned. It raises unless they are then gone."""
        names = list(map(cids.to_text, blobs))
        for name in names:
            if (reply := self._post("pin/rm", {"arg": name})).is_error and "not pinned" not in reply.text:
                raise Unavailable(f"{self.name} could not unpin {name}: {reply.text.strip()}")
        if (reply := self._post("repo/gc", {"silent": True})).is_error:
            raise Unavailable(f"{self.name} could not delete what it had unpinned: {reply.text.strip()}")
        if kept := [name for name in names if not self._post("block/stat", {"arg": name, "offline": True}).is_error]:
            raise Unavailable(f"{self.name} still holds {len(kept)} of the blobs, such as {kept[0]}.")

    def has_peers(self) -> bool:
        return bool(self._post("swarm/peers", {}).json().get("Peers"))

    def keep_connected(self, peers: Sequence[str]) -> None:
        own = self._post("id", {}).json()["ID"] if peers else ""
        for peer in peers:
            if not peer.endswith(own):
                self._post("swarm/peering/add", {"arg": peer})
                # Peering alone waits seconds before its first dial. A peer that is down now is dialled again later.
                self._post("swarm/connect", {"arg": peer, "timeout": "2s"})

    def _post(self, command: str, params: dict[str, Any], **body: Any) -> httpx.Response:
        try:
            reply = self._client.post(command, params=params, **body)
        except httpx.HTTPError as error:
            raise self._silent(error) from None
        self._require_allowed(reply)
        return reply

    def _require_allowed(self, reply: httpx.Response) -> None:
        if reply.is_client_error:
            raise Unavailable(f"{self.name} refuses this (HTTP {reply.status_code}). Check its URL and its password.")

    def _silent(self, error: Exception) -> Unavailable:
        return Unavailable(f"{self.name} does not answer ({type(error).__name__}). Check that it runs.")


def verified(cid: Cid, blob: bytes) -> bytes:
    if cids.of(blob) != cid:
        raise Tampered(f"The bytes given for blob {cids.to_text(cid)} do not match its CID.")
    return blob
