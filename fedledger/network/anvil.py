"""An anvil node that only this process can reach. It forgets everything when it stops; the journal is what lasts."""

import asyncio
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fedledger.network import programs
from fedledger.network.process import Child, is_listening
from fedledger.protocol.errors import Unavailable

FLAGS = ("--no-cors", "--quiet", "--accounts", "0", "--hardfork", "osaka", "--enable-tx-gas-limit", "--prune-history")

# anvil always opens a port, on which any user of the machine could rewrite the chain. Linux lets it listen on
# loopback's broadcast address, and lets nobody connect there.
_UNREACHABLE = "127.255.255.255"


class AnvilStopped(Unavailable):
    pass


class Anvil:
    """One request at a time: it keeps no old state, so a read that overlaps a new block would fail."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._stack = directory, ExitStack()

    async def start(self, *flags: str | Path) -> None:
        self.stop()
        # Not in the home, since a socket's path takes about a hundred bytes at most.
        socket = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="fedledger-"))) / "anvil"
        where = ("--host", _UNREACHABLE, "--port", "0", "--ipc", socket, "--cache-path", self._directory / "cache")
        child = self._stack.enter_context(
            Child("anvil", [programs.anvil(), *FLAGS, *where, *flags], self._directory / "anvil.log", gently=False)
        )
        await asyncio.to_thread(child.wait_until, lambda: is_listening(socket))
        self._reader, self._writer = await asyncio.open_unix_connection(socket, limit=2**31)
        self._stack.callback(self._writer.close)

    def stop(self) -> None:
        self._stack.close()

    async def forward(self, call: dict[str, Any]) -> bytes:
        try:
            self._writer.write(json.dumps(call).encode())
            return await self._reader.readuntil(b"\n")
        except OSError, asyncio.IncompleteReadError:
            raise AnvilStopped("anvil has stopped.") from None

    async def ask(self, method: str, *params: Any) -> Any:
        reply = json.loads(await self.forward({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
        if "error" in reply:
            raise Unavailable(
                f"anvil refused {method}: {reply['error'].get('message')}. The chain's journal may be damaged."
            )
        return reply["result"]
