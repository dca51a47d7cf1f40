"""The embedded chain: anvil, its journal and its gateway, with a faucet key that only this folder holds."""

import asyncio
import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from coincurve import PrivateKey
from eth_hash.auto import keccak

from fedledger.files import private_directory, write_private
from fedledger.network.anvil import run_anvil
from fedledger.network.gateway import Gateway
from fedledger.network.journal import Journal
from fedledger.network.process import Child
from fedledger.protocol.task import EMBEDDED_CHAIN_ID

_GENESIS_TIME = 1_700_000_000  # before any block, so that a journal's times replay


def faucet_key(directory: Path) -> bytes:
    path = directory / "faucet.key"
    if not path.exists():
        write_private(path, secrets.token_hex(32))
    return bytes.fromhex(path.read_text())


@contextmanager
def run_chain(directory: Path, host: str, port: int, block_seconds: float) -> Iterator[Child]:
    public_key = PrivateKey(faucet_key(private_directory(directory))).public_key.format(compressed=False)
    faucet = f"0x{keccak(public_key[1:])[12:].hex()}"
    flags = ("--no-mining", "--order", "fifo", "--chain-id", str(EMBEDDED_CHAIN_ID), "--timestamp", str(_GENESIS_TIME))
    with closing(Journal(directory / "journal")) as journal, run_anvil(directory, *flags) as (anvil, anvil_url):
        gateway = Gateway(anvil_url, journal, block_seconds)
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, name="gateway", daemon=True)
        thread.start()
        starting = asyncio.run_coroutine_threadsafe(gateway.start(faucet, host, port), loop)
        try:
            starting.result()
            yield anvil
        finally:
            starting.cancel()
            asyncio.run_coroutine_threadsafe(gateway.stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
