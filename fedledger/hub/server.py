"""A hub's routes: the chain, blobs, signed messages, and calls that it pays for. docs/hubs.md describes them."""

import asyncio
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from eth_utils.address import to_checksum_address

from fedledger.contracts.chain import Chain
from fedledger.contracts.governance import Ledger
from fedledger.hub import access, limits
from fedledger.hub.blobs import HubBlobs
from fedledger.hub.board import Board
from fedledger.hub.client import NEWS_SECONDS, Interest, Swarm
from fedledger.hub.limits import Allowances
from fedledger.hub.rpc import Node, answer_rpc
from fedledger.hub.sponsor import Sponsor
from fedledger.hub.watch import Caller, Watch
from fedledger.network.gateway import Gateway
from fedledger.protocol.errors import BadBlob, BadInput, FedledgerError, NotAllowed, TooLarge
from fedledger.protocol.messages import MAX_MESSAGE_BYTES, Kind, Message
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import MAX_ROUNDS, Address, Admission, Cid, Phase
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import BlobStore, MissingBlob, Tampered

_STATUSES = {NotAllowed: 403, MissingBlob: 404, Tampered: 410, TooLarge: 413, BadBlob: 413, BadInput: 400}

Handler = Callable[[web.Request, Caller, bytes], Awaitable[bytes]]


@dataclass(frozen=True)
class Backing:
    """What a hub serves. Its functions block, and raise until the home belongs to a consortium."""

    directory: Path
    domain: Callable[[], Domain]
    """The chain and the hub's operator, which each request names."""
    chain: Callable[[], Chain]
    ledger: Callable[[], Ledger]
    erased: Callable[[int], set[Cid]]
    """A task's updates whose trainers have asked for erasure."""
    store: BlobStore
    swarm: Callable[[], Swarm]
    sponsor_key: bytes


class HubServer:
    def __init__(self, backing: Backing, node: Node) -> None:
        self._backing, self._node = backing, node
        self._watch = Watch(backing.ledger, node if isinstance(node, Gateway) else None)
        self._board = Board(backing.directory / "messages")
        self._blobs = HubBlobs(backing.store, backing.directory / "erased")
        self._sponsor = Sponsor(backing.sponsor_key)
        self._members: dict[Address, Allowances] = defaultdict(Allowances.of_a_member)
        self._outsiders: dict[Address | None, Allowances] = defaultdict(Allowances.of_an_outsider)

    def routes(self) -> list[web.RouteDef]:
        """The chain is public, and a suspended member must reach its money. All else is for admitted members."""
        return [
            web.post("/hub/rpc", self._guarded(self._rpc, limits.CALL_BYTES, for_outsiders=True)),
            web.post("/hub/relay", self._guarded(self._relay, limits.CALL_BYTES, for_outsiders=True)),
            web.post("/hub/blobs", self._guarded(self._put, limits.BLOB_BYTES)),
            web.get("/hub/blobs/{cid}", self._guarded(self._get)),
            web.post("/hub/erasures", self._guarded(self._erase)),
            web.post("/hub/messages", self._guarded(self._send, MAX_MESSAGE_BYTES)),
            web.get("/hub/news", self._guarded(self._news)),
            web.get("/hub/swarm", self._guarded(self._swarm)),
        ]

    def close(self) -> None:
        self._board.close()

    def _guarded(
        self, handler: Handler, most_bytes: int = 0, for_outsiders: bool = False
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def admit(request: web.Request) -> web.Response:
            try:
                header = request.headers.get("Authorization", "")
                key, its_hash = access.authenticate(header, self._backing.domain(), request.method, request.raw_path)
            except NotAllowed as error:
                return web.Response(status=401, text=str(error))
            caller, size = await self._watch.caller(key), request.content_length or 0
            if not self._allowances(caller).requests.take():
                return web.Response(status=429, text="This key sends too many requests.")
            if not (caller.is_admitted or for_outsiders):
                raise NotAllowed(_refusal(caller))
            if size > most_bytes:
                raise TooLarge(f"This takes {size:,} bytes, and the limit is {most_bytes:,}.")
            if most_bytes == limits.BLOB_BYTES and not self._allowances(caller).uploads.take(size):
                return web.Response(status=429, text="This member has stored too much within the hour.")
            body = await request.content.readexactly(size) if size else b""
            if hashlib.sha256(body).digest() != its_hash:
                return web.Response(status=401, text="The body is not the one that was signed.")
            return web.Response(body=await handler(request, caller, body))

        async def route(request: web.Request) -> web.Response:
            try:
                return await admit(request)
            except FedledgerError as error:
                status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
                return web.Response(status=status, text=str(error))
            except ValueError, KeyError, OverflowError, asyncio.IncompleteReadError:
                return web.Response(status=400, text="The request lacks something, or is malformed.")

        return route

    def _allowances(self, caller: Caller) -> Allowances:
        if caller.member and caller.is_admitted:
            return self._members[caller.member]
        return self._outsiders[caller.member if caller.admission == Admission.SUSPENDED else None]

    async def _rpc(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        return await answer_rpc(self._node, body, batches=False)

    async def _relay(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        to, gas = to_checksum_address(request.query["to"]), self._allowances(caller).gas
        return await self._watch.afresh(lambda ledger: self._sponsor.send(ledger, caller, gas, to, body))

    async def _put(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        await self._blobs.put(body)
        return b""

    async def _get(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        limit = min(int(request.query["limit"]), limits.BLOB_BYTES)
        return await self._blobs.get(cids.from_text(request.match_info["cid"]), limit, float(request.query["seconds"]))

    async def _erase(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        await self._blobs.erase(await asyncio.to_thread(self._backing.erased, _task(request)))
        return b""

    async def _send(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        assert caller.member
        try:
            message = Message.decode(body)
        except BadBlob as error:
            raise ValueError from error
        task = message.step.task
        if not await self._watch.is_seated(task, caller.member):
            raise NotAllowed(f"{caller.member} has no role in task {task}.")
        progress, _ = await self._watch.progress(task)
        # A message of another round is of use to nobody. Its sender's node may be a block ahead of ours, or behind.
        is_current = abs(message.step.round - progress.round) <= 1 and progress.phase < Phase.REVIEW
        if is_current and not self._board.add(caller.member, message):
            raise TooLarge(f"A member may send {limits.MESSAGES_A_ROUND} messages in a round.")
        return b""

    async def _news(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        assert caller.member
        query, board, stirred = request.query, self._board, asyncio.Event()
        interest = Interest(_task(request), int(query["kinds"]) % 2 ** len(Kind), bool(int(query["each_phase"])))
        is_following, give_up = query["epoch"] == board.epoch, time.monotonic() + NEWS_SECONDS
        cursor = int(query["cursor"]) if is_following else 0
        self._watch.listeners.add(stirred)
        try:
            with board.waking(interest, stirred):
                while True:
                    stirred.clear()
                    stage, messages = await self._stage(interest), board.after(cursor, interest, caller.member)
                    if messages or stage != query["stage"] or not is_following or time.monotonic() > give_up:
                        news = {"epoch": board.epoch, "cursor": board.cursor, "stage": stage, "messages": messages}
                        return json.dumps(news).encode()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._watch.patience or NEWS_SECONDS):
                            await stirred.wait()
        finally:
            self._watch.listeners.remove(stirred)

    async def _stage(self, interest: Interest) -> str:
        now, revision = await self._watch.progress(interest.task)
        self._board.forget(interest.task, now.round - 1 if now.phase < Phase.REVIEW else MAX_ROUNDS + 1)
        coarse = now.round, max(now.phase, Phase.AGGREGATE), revision
        return str(hash(now if interest.each_phase else coarse) ^ revision)

    async def _swarm(self, request: web.Request, caller: Caller, body: bytes) -> bytes:
        def may_operate(ledger: Ledger) -> bool:
            return bool(ledger.hubs and caller.member and ledger.hubs.may_operate(caller.member))

        if not await self._watch.afresh(may_operate):
            raise NotAllowed("Only an auditor, a verifier or an owner may run a hub.")
        return self._backing.swarm().model_dump_json().encode()


def _task(request: web.Request) -> int:
    if not 0 < (task := int(request.query["task"])) < 2**63:
        raise ValueError
    return task


def _refusal(caller: Caller) -> str:
    if not caller.member:
        return f"{caller.key} is no member's key. Register first; or, if the key was replaced, use the new one."
    if caller.admission == Admission.REQUESTED:
        return f"{caller.member} has yet to be admitted by an auditor."
    return f"{caller.member} is {caller.admission.words}. It can still read the chain, appeal and withdraw."
