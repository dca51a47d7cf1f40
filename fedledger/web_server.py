"""What the hub, the dashboard and a served model share: an aiohttp server in a thread of its own.

A notebook's main thread already runs an event loop.
"""

import asyncio
import ipaddress
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any

import uvloop
from aiohttp import web

_THREADS = 64  # each may wait on Kubo or on the chain
_LOG = logging.getLogger("aiohttp.server")


@contextmanager
def running(start: Callable[[AsyncExitStack], Coroutine[Any, Any, None]]) -> Iterator[None]:
    """Runs `start` in a new event loop, and in the end closes what that has put on the stack."""
    loop, stack = uvloop.new_event_loop(), AsyncExitStack()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    (thread := threading.Thread(target=copy_context().run, args=(loop.run_forever,), daemon=True)).start()
    starting = asyncio.run_coroutine_threadsafe(start(stack), loop)
    try:
        starting.result()
        yield
    finally:
        starting.cancel()
        asyncio.run_coroutine_threadsafe(_close(stack), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def listen(
    stack: AsyncExitStack,
    application: web.Application,
    door: socket.socket,
    tls: ssl.SSLContext | None = None,
    log: logging.Logger = _LOG,
) -> None:
    runner = web.AppRunner(application, access_log=None, logger=log, shutdown_timeout=0.05, auto_decompress=False)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, door, ssl_context=tls, backlog=512).start()


@contextmanager
def serving(application: web.Application, door: socket.socket, log: logging.Logger = _LOG) -> Iterator[str]:
    """Yields the URL."""
    host, port = door.getsockname()
    with running(partial(listen, application=application, door=door, log=log)):
        yield f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}/"


def is_loopback(host: str | None) -> bool:
    """Another site's page can reach a server on this machine under a name of its own that it points at loopback."""
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


async def _close(stack: AsyncExitStack) -> None:
    try:
        await stack.aclose()
    finally:
        for task in (unfinished := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
