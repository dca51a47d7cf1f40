"""Requests to one hub. A hub is trusted for nothing, so what it sends is bounded, and checked by those who use it."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from itertools import islice
from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import Field

from fedledger.hub.access import Access
from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import NotAllowed, TooLarge, Unavailable
from fedledger.protocol.records import Digest, Record, parse
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import Address, Cid, Hub
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import FETCH_SECONDS, MissingBlob, Tampered, verified
from fedledger.web_client import NoAnswer, Reply, WebClient, without_secrets

NEWS_SECONDS = 20
"""How long a hub keeps a request for news open."""

_REPLY_BYTES = 256 * 2**20
_RATE_TRIES = 8
_SLOW_SECONDS = 600
_REFUSALS = {401: NotAllowed, 403: NotAllowed, 404: MissingBlob, 410: Tampered, 413: TooLarge}


class News(Record):
    """A hub's `epoch` changes when it starts, and `stage` when the task has moved on."""

    epoch: str = ""
    cursor: int = 0
    stage: str = ""
    messages: tuple[Annotated[str, Field(pattern="^([0-9a-f]{2})+$")], ...] = ()


class Swarm(Record):
    key: Digest
    peer: str | None
    """The end of its node's multiaddress, from /tcp on, if that listens."""


@dataclass(frozen=True)
class Interest:
    """What a member wants to hear of a task."""

    task: int
    kinds: int
    """Of messages, as a bitmap."""
    each_phase: bool
    """Otherwise only of a new round, or the end of training."""


class HubClient:
    def __init__(self, hub: Hub, chain_id: int, access: Callable[[], Access]) -> None:
        self.hub, self.name = hub, f"The hub at {without_secrets(hub.url)}"
        self._domain, self._access = Domain(chain_id, hub.operator), access
        self.failed_at: float | None = None
        """When it last did not answer, unless it has since."""
        self._web = WebClient(hub.url.rstrip("/"), hub.certificate)
        self._dated: tuple[str, float] | None = None

    @property
    def skew(self) -> float | None:
        """By how many seconds this machine's clock was ahead of the hub's, at its latest answer."""
        stated = self._dated and parsedate_tz(self._dated[0])
        return self._dated[1] - mktime_tz(stated) if self._dated and stated else None

    def rpc(self, method: str, params: list[Any]) -> Any:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return json.loads(self._request("POST", "rpc", body=json.dumps(call).encode()))

    def put(self, blob: bytes) -> None:
        self._request("POST", "blobs", body=blob, seconds=_SLOW_SECONDS)

    def get(self, cid: Cid, limit: int, seconds: float | None = None) -> bytes:
        query = {"limit": limit, "seconds": seconds or FETCH_SECONDS}
        try:
            return verified(cid, self._request("GET", f"blobs/{cids.to_text(cid)}", query, limit=limit))
        except TooLarge as error:  # it cannot be checked without all of it, so it is the hub's word alone
            raise Tampered(str(error)) from None

    def send(self, message: bytes) -> None:
        self._request("POST", "messages", body=message)

    def news(self, interest: Interest, known: News) -> News:
        query = {name: int(value) for name, value in vars(interest).items()} | known.model_dump(exclude={"messages"})
        return self._parsed(News, self._request("GET", "news", query, seconds=2 * NEWS_SECONDS))

    def relay(self, to: Address, data: bytes) -> str:
        """Has the hub send a call at its own expense, and returns the transaction's hash."""
        return "0x" + self._request("POST", "relay", {"to": to}, data, seconds=_SLOW_SECONDS, limit=32).hex()

    def erase(self, task: int) -> None:
        self._request("POST", "erasures", {"task": task}, seconds=_SLOW_SECONDS)

    def swarm(self) -> Swarm:
        return self._parsed(Swarm, self._request("GET", "swarm"))

    def _parsed[R: Record](self, kind: type[R], content: bytes) -> R:
        return parse(kind, content, f"{self.name} gave an answer that", Unavailable)

    def _request(
        self,
        method: str,
        path: str,
        query: dict[str, Any] | None = None,
        body: bytes = b"",
        seconds: float = 60,
        limit: int = _REPLY_BYTES,
    ) -> bytes:
        target = f"/hub/{path}" + (f"?{urlencode(query)}" if query else "")
        for pause in islice(pauses(0.1, 5), _RATE_TRIES):
            if (reply := self._exchange(method, target, body, seconds, limit)).status != 429:
                break
            time.sleep(pause)
        if reply.status != 200:
            raise _REFUSALS.get(reply.status, Unavailable)(f"{self.name} says: {reply.text[:300]}")
        if reply.is_too_long:
            raise TooLarge(f"{self.name} sent more than the {limit:,} bytes that this can rightly take.")
        return reply.content

    def _exchange(self, method: str, target: str, body: bytes, seconds: float, limit: int) -> Reply:
        authorization = self._access().authorization(self._domain, method, target, body)
        headers = [f"Authorization: {authorization}", "Content-Type: application/octet-stream"]
        try:
            reply = self._web.request(target, body if method == "POST" else None, headers, seconds, limit)
        except NoAnswer as error:
            self.failed_at = time.monotonic()
            raise Unavailable(f"{self.name} does not answer ({error}). Check that it runs.") from None
        self.failed_at, self._dated = None, (reply.header("date"), time.time())
        return reply
