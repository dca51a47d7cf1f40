"""JSON-RPC with standard methods only, for the embedded chain or for a node elsewhere."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from aiohttp import web

from fedledger.contracts.chain import Chain, NodeRefusal
from fedledger.network.gateway import METHODS, reply_to
from fedledger.protocol.errors import Unavailable

_DEEPEST = 10_000  # eth-account lifts the recursion limit, so deeply nested JSON would crash the interpreter


class Node(Protocol):
    async def answer(self, call: dict[str, Any]) -> bytes: ...


@dataclass(frozen=True)
class RemoteNode:
    chain: Callable[[], Chain]

    async def answer(self, call: dict[str, Any]) -> bytes:
        return await asyncio.to_thread(self._answer, call)

    def _answer(self, call: dict[str, Any]) -> bytes:
        try:
            return reply_to(call, result=self.chain().request(call["method"], *call.get("params", ())))
        except NodeRefusal as refusal:
            return reply_to(
                call, error={"code": -32000, "message": refusal.text, "data": f"0x{refusal.revert_data.hex()}"}
            )


async def answer_rpc(node: Node, body: bytes, batches: bool) -> bytes:
    try:
        if body.count(b"[") + body.count(b"{") > _DEEPEST:
            raise ValueError
        if isinstance(call := json.loads(body), list) and batches:
            return b"[" + b",".join([await _answer(node, item) for item in call]) + b"]"
        return await _answer(node, call)
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return reply_to({}, error={"code": -32700, "message": "The request is not valid JSON-RPC."})


def open_route(node: Node) -> Callable[[web.Request], Awaitable[web.Response]]:
    """For other programs, such as a wallet. A web page could otherwise reach loopback through its visitor's browser."""

    async def route(request: web.Request) -> web.Response:
        if "Origin" in request.headers or request.content_type != "application/json":
            return web.Response(status=403, text="Only JSON-RPC from programs is accepted, not from web pages.")
        try:
            return web.Response(
                body=await answer_rpc(node, await request.read(), True), content_type="application/json"
            )
        except Unavailable as error:
            return web.Response(status=503, text=str(error))

    return route


async def _answer(node: Node, call: dict[str, Any]) -> bytes:
    if (method := call.get("method")) not in METHODS:
        return reply_to(call, error={"code": -32601, "message": f"This node does not offer {method}."})
    return await node.answer({name: call[name] for name in ("jsonrpc", "id", "method", "params") if name in call})
