"""Runs the embedded chain and the hub in one event loop."""

import asyncio
import json
import socket
import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web

from fedledger import web_server
from fedledger.contracts.chain import Transport
from fedledger.hub.rpc import Node, RemoteNode, open_route
from fedledger.hub.server import Backing, HubServer
from fedledger.network.gateway import Gateway

_OPEN_CALL_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Doors:
    plain: socket.socket
    """Also serves the embedded chain's JSON-RPC to anyone, at /."""
    secure: tuple[socket.socket, ssl.SSLContext] | None


def serving(
    doors: Doors,
    chain: tuple[Path, float] | None,
    hub: Callable[[Transport | None], Backing] | None,
) -> AbstractContextManager[None]:
    """`chain` is the embedded one's folder and block time. `hub` is given a way to it."""

    async def start(stack: AsyncExitStack) -> None:
        gateway, signed, unsigned = Gateway(*chain) if chain else None, [], []
        if gateway:
            stack.push_async_callback(gateway.stop)
            await gateway.start()
            unsigned = [web.post("/", open_route(gateway))]
        if hub:
            backing = hub(partial(_ask_from_a_thread, gateway, asyncio.get_running_loop()) if gateway else None)
            node: Node = gateway or RemoteNode(backing.chain)
            stack.callback((server := HubServer(backing, node)).close)
            signed = server.routes()
        await web_server.listen(stack, _application([*signed, *unsigned]), doors.plain)
        if doors.secure:
            await web_server.listen(stack, _application(signed), *doors.secure)

    return web_server.running(start)


def _ask_from_a_thread(gateway: Gateway, loop: asyncio.AbstractEventLoop, method: str, params: list[Any]) -> Any:
    call = gateway.answer({"method": method, "params": params})
    return json.loads(asyncio.run_coroutine_threadsafe(call, loop).result(timeout=120))


def _application(routes: list[web.RouteDef]) -> web.Application:
    (application := web.Application(client_max_size=_OPEN_CALL_BYTES)).add_routes(routes)
    return application
