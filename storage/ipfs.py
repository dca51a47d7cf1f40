"""Blobs in a Kubo node, through its RPC. It is plain HTTP, since `ipfshttpclient.connect()` refuses current Kubo."""

import json
import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from fedledger.protocol.errors import BadBlob, Unavailable
from fedledger.protocol.task import Cid
from fedledger.storage import cid as cids
from fedledger.web_client import NoAnswer, Reply, Silence, WebClient, without_secrets

FETCH_SECONDS = 20.0
_SLOW_SECONDS = 300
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
        self._web = WebClient(f"{url}/api/v0/", is_direct=True)

    def put(self, blob: bytes) -> Cid:
        """Store and pin. The layout is spelled out, so that a node's own defaults cannot change the CID."""
        layout = {"cid-version": 1, "raw-leaves": False, "hash": "sha2-256", "chunker": f"size-{cids.CHUNK_BYTES}"}
        boundary = secrets.token_hex(16)
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
        reply = self._post(
            "add",
            layout | {"max-file-links": cids.LINKS_PER_NODE, "quiet": True, "trickle": False},
            b"".join((head.encode(), blob, f"\r\n--{boundary}--\r\n".encode())),
            [f"Content-Type: multipart/form-data; boundary={boundary}"],
        )
        # Kubo prints the hash before it pins, so a failure may follow it.
        if reply.status != 200 or b'"Hash"' not in reply.content or b'"error"' in reply.content:
            raise Unavailable(f"The IPFS node could not store a blob, and its disk may be full: {reply.text}")
        return cids.from_text(json.loads(reply.content)["Hash"])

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
        try:
            reply = self._allowed(self._web.request(f"cat?{urlencode(query)}", b"", seconds=patience, limit=limit + 1))
        except NoAnswer as error:
            raise (missing if isinstance(error, Silence) else self._silent(error)) from None
        blob = reply.content
        if reply.status != 200 and not any(cause in blob for cause in _ABSENCES):
            raise Tampered(f"The copy of blob {name} cannot be read.")
        # A stream that fails midway still has status 200.
        if reply.status != 200 or len(blob) < min(limit + 1, int(reply.header("x-content-length") or 0)):
            raise missing
        if len(blob) > limit:
            raise BadBlob(f"Blob {name} is larger than the {limit:,} bytes that it can rightly take.")
        return verified(cid, blob)

    def pin(self, cid: Cid) -> None:
        """Keep a blob that has just been read; fetching alone does not."""
        reply = self._post("pin/add", {"arg": cids.to_text(cid), "timeout": f"{self._fetch_seconds}s"})
        if reply.status != 200:
            raise Unavailable(f"The IPFS node could not pin {cids.to_text(cid)}: {reply.text}")

    def erase(self, blobs: Sequence[Cid]) -> None:
        """Unpins these and deletes whatever the node holds unpinned. It raises unless they are then gone."""
        names = list(map(cids.to_text, blobs))
        for name in names:
            if (reply := self._post("pin/rm", {"arg": name})).status != 200 and "not pinned" not in reply.text:
                raise Unavailable(f"{self.name} could not unpin {name}: {reply.text}")
        if (reply := self._post("repo/gc", {"silent": True})).status != 200:
            raise Unavailable(f"{self.name} could not delete what it had unpinned: {reply.text}")
        if kept := [name for name in names if self._post("block/stat", {"arg": name, "offline": True}).status == 200]:
            raise Unavailable(f"{self.name} still holds {len(kept)} of the blobs, such as {kept[0]}.")

    def has_peers(self) -> bool:
        return bool(json.loads(self._post("swarm/peers", {}).content).get("Peers"))

    def keep_connected(self, peers: Sequence[str]) -> None:
        own = json.loads(self._post("id", {}).content)["ID"] if peers else ""
        for peer in peers:
            if not peer.endswith(own):
                self._post("swarm/peering/add", {"arg": peer})
                # Peering alone waits seconds before its first dial. A peer that is down now is dialled again later.
                self._post("swarm/connect", {"arg": peer, "timeout": "2s"})

    def _post(self, command: str, query: dict[str, Any], body: bytes = b"", headers: Sequence[str] = ()) -> Reply:
        try:
            return self._allowed(self._web.request(f"{command}?{urlencode(query)}", body, headers, _SLOW_SECONDS))
        except NoAnswer as error:
            raise self._silent(error) from None

    def _allowed(self, reply: Reply) -> Reply:
        if 400 <= reply.status < 500:
            raise Unavailable(f"{self.name} refuses this (HTTP {reply.status}). Check its URL and its password.")
        return reply

    def _silent(self, error: NoAnswer) -> Unavailable:
        return Unavailable(f"{self.name} does not answer ({error}). Check that it runs.")


def verified(cid: Cid, blob: bytes) -> bytes:
    if cids.of(blob) != cid:
        raise Tampered(f"The bytes given for blob {cids.to_text(cid)} do not match its CID.")
    return blob
