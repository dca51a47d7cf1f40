"""The only door to the embedded chain.

anvil lets any caller rewrite the chain, and loses it in a crash. The gateway passes standard methods only, refuses web
pages, and journals each transaction before it is mined. It adds one method, `fedledger_watch`, so that roles need not
poll.
"""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import web

from fedledger.network.journal import Journal
from fedledger.protocol.errors import BadOption, Unavailable

_READS = frozenset({
    "eth_accounts", "eth_blockNumber", "eth_call", "eth_chainId", "eth_estimateGas", "eth_feeHistory", "eth_gasPrice",
    "eth_getBalance", "eth_getBlockByHash", "eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getCode",
    "eth_getLogs", "eth_getStorageAt", "eth_getTransactionByHash", "eth_getTransactionCount",
    "eth_getTransactionReceipt", "eth_maxPriorityFeePerGas", "eth_syncing", "net_version", "web3_clientVersion",
})  # fmt: skip
_FAUCET_WEI = 10**30
_REQUEST_BYTES = 8 * 2**20
_WATCH_SECONDS = 2


class Gateway:
    def __init__(self, anvil_url: str, journal: Journal, block_seconds: float) -> None:
        """With `block_seconds` at zero, each transaction is mined at once."""
        self._anvil_url = anvil_url
        self._journal = journal
        self._block_seconds = block_seconds
        self._writing = asyncio.Lock()
        self._asking = asyncio.Lock()
        self._block_time = 0
        self._miner: asyncio.Task[None] | None = None
        self._mined = asyncio.Event()
        self._watched: dict[str, asyncio.Task[bytes]] = {}

    async def start(self, faucet: str, host: str, port: int) -> None:
        self._anvil = aiohttp.ClientSession(headers={"Content-Type": "application/json"})
        application = web.Application(client_max_size=_REQUEST_BYTES)
        application.router.add_post("/", self._handle)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.05)

        await self._command("anvil_setBalance", faucet, hex(_FAUCET_WEI))
        for kind, value in self._journal.replay():
            if kind == "tx":
                await self._command("eth_sendRawTransaction", value)
            else:
                self._block_time = int(value)
                await self._command("evm_mine", self._block_time)
        await self._record([], mine=True)  # brings anvil's clock up to the present

        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            raise BadOption(
                f"The chain cannot listen on {host}:{port}: {error.strerror}. Choose another address."
            ) from None
        if self._block_seconds:
            self._miner = asyncio.create_task(self._mine_on_time())

    async def stop(self) -> None:
        if self._miner:
            self._miner.cancel()
        await self._runner.cleanup()
        await self._anvil.close()

    async def _handle(self, request: web.Request) -> web.Response:
        if "Origin" in request.headers or request.content_type != "application/json":
            return web.Response(status=403, text="Only JSON-RPC from programs is accepted, not from web pages.")
        try:
            call = json.loads(await request.read())
            if isinstance(call, list):
                reply = b"[" + b",".join([await self._answer(item) for item in call]) + b"]"
            else:
                reply = await self._answer(call)
        except (ValueError, TypeError, KeyError, RecursionError):
            reply = _error(None, -32700, "The request is not valid JSON-RPC.")
        except aiohttp.ClientError:
            return web.Response(status=502, text="The chain has stopped.")
        return web.Response(body=reply, content_type="application/json")

    async def _answer(self, call: Any) -> bytes:
        if not isinstance(call, dict):
            return _error(None, -32600, "A request must be an object.")
        method = str(call.get("method"))
        if method in _READS:
            return await self._forward(call)
        if method == "fedledger_watch":
            with suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    await self._until_changed(*call["params"])
            return json.dumps({"jsonrpc": "2.0", "id": call.get("id"), "result": None}).encode()
        if method != "eth_sendRawTransaction":
            return _error(call.get("id"), -32601, f"The embedded chain does not offer {method}.")
        async with self._writing:
            reply = await self._forward(call)
            if transaction := json.loads(reply).get("result"):
                try:
                    await self._record([("tx", call["params"][0])], mine=not self._block_seconds)
                except OSError as error:
                    await self._command("anvil_dropTransaction", transaction)
                    return _error(call.get("id"), -32000, f"The chain cannot write its journal: {error}")
            return reply

    async def _until_changed(self, view: dict[str, str], known: list[tuple[int, int]]) -> None:
        """Waits until a word of a view's result differs from the one known. All who watch it share one call a block."""
        key = json.dumps(view)
        while True:
            mined = self._mined
            if key not in self._watched:
                call = {"jsonrpc": "2.0", "id": 0, "method": "eth_call", "params": [view, "latest"]}
                self._watched[key] = asyncio.create_task(self._forward(call))
            result = json.loads(await asyncio.shield(self._watched[key]))["result"][2:]
            if any(int(result[64 * index : 64 * index + 64], 16) != word for index, word in known):
                return
            await mined.wait()

    async def _record(self, entries: list[tuple[str, object]], mine: bool) -> None:
        if mine:
            self._block_time = max(self._block_time, int(time.time()))
            entries.append(("mine", self._block_time))
        self._journal.append(*entries)
        if mine:
            await self._command("evm_mine", self._block_time)
            self._watched.clear()
            self._mined.set()
            self._mined = asyncio.Event()

    async def _mine_on_time(self) -> None:
        while True:
            await asyncio.sleep(self._block_seconds)
            async with self._writing:
                with suppress(OSError):  # a full disk pauses the chain
                    await self._record([], mine=True)

    async def _forward(self, call: dict[str, Any]) -> bytes:
        # One at a time: anvil keeps no old state, so a read that overlaps a new block would fail.
        async with self._asking, self._anvil.post(self._anvil_url, data=json.dumps(call).encode()) as response:
            return await response.read()

    async def _command(self, method: str, *params: Any) -> None:
        reply = json.loads(await self._forward({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
        if "error" in reply:
            raise Unavailable(
                f"anvil refused {method}: {reply['error'].get('message')}. The chain's journal may be damaged."
            )


def _error(request_id: object, code: int, message: str) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}).encode()
