"""Runs the embedded chain and the hub in a thread of their own, since a notebook's already runs an event loop."""

import asyncio
import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web

from fedledger.contracts.chain import Transport
from fedledger.hub.rpc import Node, RemoteNode, open_route
from fedledger.hub.server import Backing, HubServer
from fedledger.network.gateway import Gateway

_OPEN_CALL_BYTES = 8 * 2**20
_THREADS = 64  # each may wait on Kubo or on the chain


@dataclass(frozen=True)
class Doors:
    plain: socket.socket
    """Also serves the embedded chain's JSON-RPC to anyone, at /."""
    secure: tuple[socket.socket, ssl.SSLContext] | None


@contextmanager
def serving(
    doors: Doors,
    chain: tuple[Path, float] | None,
    hub: Callable[[Transport | None], Backing] | None,
) -> Iterator[None]:
    """`chain` is the embedded one's folder and block time. `hub` is given a way to it."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))

    def transport(method: str, params: list[Any]) -> Any:
        assert gateway
        call = gateway.answer({"method": method, "params": params})
        return json.loads(asyncio.run_coroutine_threadsafe(call, loop).result(timeout=120))

    gateway: Gateway | None = None

    async def start() -> None:
        nonlocal gateway
        signed, unsigned = [], []
        if chain:
            gateway = Gateway(*chain)
            stack.push_async_callback(gateway.stop)
            await gateway.start()
            unsigned = [web.post("/", open_route(gateway))]
        if hub:
            backing = hub(transport if gateway else None)
            node: Node = gateway or RemoteNode(backing.chain)
            stack.callback((server := HubServer(backing, node)).close)
            signed = server.routes()
        await _listen(stack, [*signed, *unsigned], doors.plain, None)
        if doors.secure:
            await _listen(stack, signed, *doors.secure)

    thread = threading.Thread(target=copy_context().run, args=(loop.run_forever,), name="hub", daemon=True)
    thread.start()
    starting = asyncio.run_coroutine_threadsafe(start(), loop)
    try:
        starting.result()
        yield
    finally:
        starting.cancel()
        asyncio.run_coroutine_threadsafe(_close(stack), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _close(stack: AsyncExitStack) -> None:
    try:
        await stack.aclose()
    finally:
        for task in (unfinished := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)


async def _listen(
    stack: AsyncExitStack, routes: list[web.RouteDef], door: socket.socket, tls: ssl.SSLContext | None
) -> None:
    application = web.Application(client_max_size=_OPEN_CALL_BYTES)
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.05, auto_decompress=False)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, door, ssl_context=tls, backlog=512).start()
