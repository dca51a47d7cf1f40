"""The only door to the embedded chain.

anvil lets any caller rewrite the chain, and loses it in a crash. The gateway passes standard methods only,
journals each transaction before it is mined, and starts anvil again if it stops.
"""

import asyncio
import gzip
import json
import secrets
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedledger.files import private_directory, write_private
from fedledger.network.anvil import Anvil, AnvilStopped
from fedledger.network.archive import Archive, Checkpoint, Json
from fedledger.network.journal import Journal
from fedledger.progress import notify
from fedledger.protocol.errors import Unavailable
from fedledger.protocol.signatures import address_of
from fedledger.protocol.task import EMBEDDED_CHAIN_ID

METHODS = frozenset({
    "eth_accounts", "eth_blockNumber", "eth_call", "eth_chainId", "eth_estimateGas", "eth_feeHistory", "eth_gasPrice",
    "eth_getBalance", "eth_getBlockByHash", "eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getCode",
    "eth_getLogs", "eth_getStorageAt", "eth_getTransactionByHash", "eth_getTransactionCount",
    "eth_getTransactionReceipt", "eth_maxPriorityFeePerGas", "eth_sendRawTransaction", "eth_syncing", "net_version",
    "web3_clientVersion",
})  # fmt: skip

_SETTLED_UNTIL_THE_NEXT_BLOCK = frozenset({"eth_call", "eth_getBlockByNumber", "eth_getLogs"})
_MOST_ANSWERS = 512
_ANSWER_BYTES = 2**17
_FAUCET_WEI = 10**30
_GENESIS_TIME = 1_700_000_000  # before any block, so that a journal's times replay
_FLAGS = ("--no-mining", "--order", "fifo", "--chain-id", str(EMBEDDED_CHAIN_ID), "--timestamp", str(_GENESIS_TIME))
_BLOCKS_TO_ARCHIVE = 400
_BLOCKS_TO_ARCHIVE_ON_STOP = 100


def faucet_key(directory: Path) -> bytes:
    path = directory / "faucet.key"
    if not path.exists():
        write_private(path, secrets.token_hex(32))
    return bytes.fromhex(path.read_text())


def reply_to(call: Json, **outcome: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": call.get("id"), **outcome}).encode()


class Gateway:
    def __init__(self, directory: Path, block_seconds: float) -> None:
        """With `block_seconds` at zero, each transaction is mined at once."""
        self._directory, self._block_seconds = private_directory(directory), block_seconds
        self._anvil, self._lock = Anvil(directory), asyncio.Lock()
        self._journal = Journal(directory / "journal")
        self._archive = Archive(directory / "archive", self._journal)
        self._miner: asyncio.Task[None] | None = None
        self._block_time = 0
        self._answers: dict[str, bytes] = {}
        """Since the latest block. After each, all members ask the same few things."""
        self.head = 0
        self.on_block: Callable[[], None] = lambda: None

    async def start(self) -> None:
        await self._boot()
        if self._block_seconds:
            self._miner = asyncio.create_task(self._mine_on_time())

    async def stop(self) -> None:
        try:
            async with self._lock:
                if self._miner:
                    self._miner.cancel()
                if self.head - self._archive.last > _BLOCKS_TO_ARCHIVE_ON_STOP:
                    with suppress(Unavailable):
                        await self._take_checkpoint(self._journal.size)
        finally:
            self._anvil.stop()
            self._archive.close()
            self._journal.close()

    async def answer(self, call: Json) -> bytes:
        """To a call of one of METHODS. It is not cancelled with its caller, which would leave anvil's reply unread."""
        is_settled = call["method"] in _SETTLED_UNTIL_THE_NEXT_BLOCK and "pending" not in (question := str(call))
        if is_settled and question in self._answers:
            return self._answers[question]

        async def ask() -> bytes:
            reply = await self._answer(call)
            if is_settled and len(self._answers) < _MOST_ANSWERS and len(question) + len(reply) < _ANSWER_BYTES:
                self._answers[question] = reply
            return reply

        return await asyncio.shield(self._surely(ask))

    async def _surely[T](self, step: Callable[[], Awaitable[T]]) -> T:
        async with self._lock:
            try:
                return await step()
            except AnvilStopped:
                notify("anvil has stopped, and is started again from the journal.", warning=True)
                await self._boot()
                return await step()

    async def _boot(self) -> None:
        await self._load_checkpoint()
        for kind, value, offset in self._journal.replay(
            c.offset if (c := self._archive.checkpoint) else self._journal.start
        ):
            if kind == "tx":
                await self._anvil.ask("eth_sendRawTransaction", value)
            else:
                await self._mine(int(value), offset)
        await self._record([], mine=True)  # brings anvil's clock up to the present

    async def _load_checkpoint(self) -> None:
        if checkpoint := self._archive.checkpoint:
            (state := self._directory / "state.json").write_text(checkpoint.state)
            await self._anvil.start(*_FLAGS, "--load-state", state)
            state.unlink()
            self.head, self._block_time = checkpoint.block, checkpoint.time
        else:
            await self._anvil.start(*_FLAGS)
            await self._anvil.ask("anvil_setBalance", address_of(faucet_key(self._directory)), hex(_FAUCET_WEI))
            self.head = 0

    async def _answer(self, call: Json) -> bytes:
        if self._archive.checkpoint and (found := await self._from_archive(call["method"], call.get("params") or [])):
            return reply_to(call, result=found[0])
        reply = await self._anvil.forward({"jsonrpc": "2.0", "id": 0, "params": []} | call)
        if call["method"] == "eth_sendRawTransaction" and (transaction := json.loads(reply).get("result")):
            try:
                await self._record([("tx", call["params"][0])], mine=not self._block_seconds)
            except OSError as error:
                await self._anvil.ask("anvil_dropTransaction", transaction)
                return reply_to(call, error={"code": -32000, "message": f"The chain cannot write its journal: {error}"})
        return reply

    async def _from_archive(self, method: str, params: list[Any]) -> list[Any]:
        """The answer as a list's only item, if the archive has a part in it."""
        archive, found = self._archive, list[Any]()
        match method, params:
            case "eth_getBlockByNumber" | "eth_getBlockByHash", [name, whole]:
                found = [archive.block(self._block_name(name), whole)]
            case "eth_getBlockReceipts", [name] if block := archive.block(self._block_name(name), False):
                return [list(map(archive.receipt, block["transactions"]))]
            case "eth_getTransactionReceipt", [its_hash]:
                found = [archive.receipt(its_hash)]
            case "eth_getTransactionByHash", [its_hash]:
                found = [archive.transaction(its_hash)]
            case "eth_getLogs", [{"blockHash": its_hash} as query]:
                if block := archive.block(its_hash, False):
                    return [archive.logs(query, number := int(block["number"], 16), number)]
            case "eth_getLogs", [query]:
                first, last = (int(self._block_name(query.get(end, "latest"))) for end in ("fromBlock", "toBlock"))
                if first <= archive.last:
                    rest = query | {"fromBlock": hex(archive.last + 1)}
                    newer = await self._anvil.ask(method, rest) if last > archive.last else []
                    return [archive.logs(query, first, last) + newer]
        return list(filter(None, found))

    def _block_name(self, name: str) -> int | str:
        if not name.startswith("0x"):
            return 0 if name == "earliest" else self.head
        return name if len(name) == 66 else min(int(name, 16), 2**62)

    async def _record(self, entries: list[tuple[str, object]], mine: bool) -> None:
        moment = max(self._block_time, int(time.time()))
        self._journal.append(*entries, *[("mine", moment)] * mine)
        if mine:
            await self._mine(moment, self._journal.size)
            self.on_block()
            if self.head == self._archive.last:  # anvil knows too little of a block that it was started from
                await self._record([], mine=True)

    async def _mine(self, moment: int, offset: int) -> None:
        self._answers.clear()
        await self._anvil.ask("evm_mine", moment)
        self.head, self._block_time = self.head + 1, moment
        # Starting anvil afresh keeps its memory flat, and the next checkpoint as quick as this one.
        if self.head - self._archive.last > _BLOCKS_TO_ARCHIVE and await self._take_checkpoint(offset):
            await self._load_checkpoint()

    async def _take_checkpoint(self, offset: int) -> bool:
        """Not while a transaction waits, which a start from the checkpoint would lack."""
        anvil = self._anvil
        if any(int(count, 16) for count in (await anvil.ask("txpool_status")).values()):
            return False
        blocks = [
            (await anvil.ask("eth_getBlockByNumber", number, True), await anvil.ask("eth_getBlockReceipts", number))
            for number in map(hex, range(self._archive.last + 1, self.head + 1))
        ]
        state = json.loads(gzip.decompress(bytes.fromhex((await anvil.ask("anvil_dumpState"))[2:])))
        latest = [block for block in state["blocks"] if int(block["header"]["number"], 16) == self.head]
        content = json.dumps(state | {"blocks": latest, "transactions": []})
        try:
            self._archive.extend(
                blocks, Checkpoint(self.head, self._block_time, offset, self._journal.mark(offset), content)
            )
        except sqlite3.OperationalError:  # a full disk must not stop the chain, whose journal has all
            return False
        return True

    async def _mine_on_time(self) -> None:
        while True:
            await asyncio.sleep(self._block_seconds - time.time() % self._block_seconds)
            with suppress(OSError, Unavailable):  # a full disk pauses the chain
                await self._surely(lambda: self._record([], mine=True))
