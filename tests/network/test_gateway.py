import asyncio
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from eth_account import Account

from fedledger.contracts.chain import Chain, NodeRefusal
from fedledger.network import programs
from fedledger.network.anvil import Anvil
from fedledger.network.journal import Journal
from fedledger.participant.faucet import fund
from fedledger.protocol.errors import BadInput, Unavailable
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import Options, embedded_network
from fedledger.sandbox import sandbox
from tests.commands import eventually, network_up, start_network


def test_only_standard_methods_pass_and_none_from_a_web_page(tmp_path):
    with network_up(tmp_path, "--no-ipfs") as announced:
        chain = Chain.at(announced["rpc_url"])
        for method in ("anvil_setBalance", "evm_revert", "eth_sendTransaction"):
            with pytest.raises(NodeRefusal, match="does not offer"):
                chain.request(method)
        call = {"jsonrpc": "2.0", "id": 1, "method": "eth_chainId"}
        assert (
            httpx.post(announced["rpc_url"], json=call, headers={"Origin": "null"}, trust_env=False).status_code == 403
        )


def test_the_chain_starts_though_anvil_is_slow_to_listen_on_its_socket(tmp_path, monkeypatch):
    (slow := tmp_path / "anvil").write_text(f"""#!{sys.executable}
import os, socket, sys, time
socket.socket(socket.AF_UNIX).bind(sys.argv[sys.argv.index("--ipc") + 1])
time.sleep(0.3)
os.execv("{programs.anvil()}", sys.argv)
""")
    slow.chmod(0o755)
    monkeypatch.setattr(programs, "anvil", lambda: slow)

    async def first_block():
        anvil = Anvil(tmp_path)
        try:
            await anvil.start()
            return await anvil.ask("eth_blockNumber")
        finally:
            anvil.stop()

    assert asyncio.run(first_block()) == "0x0"


@pytest.mark.parametrize("block_seconds", [0, 0.1])
def test_every_acknowledged_transaction_survives_kill_9(tmp_path, block_seconds):
    process, announced = start_network(tmp_path, "--no-ipfs", "--block-seconds", block_seconds)
    chain, account = Chain.at(announced["rpc_url"]), Account.create()
    try:
        for wei in range(1, 11):
            fund(Home(tmp_path), chain, account.address, wei)
        tip, children = chain.block(), psutil.Process(process.pid).children(recursive=True)
    finally:
        process.kill()
        process.wait()
    eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    with (tmp_path / "network/chain/journal").open("a") as journal:
        journal.write("tx 0x02f8")  # a write that the crash cut short

    with network_up(tmp_path, "--no-ipfs") as again:
        assert again["rpc_url"] == announced["rpc_url"]
        assert chain.balance(account.address) == 55
        assert chain.block(int(tip["number"], 16))["hash"] == tip["hash"]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's prlimit")
def test_a_transaction_that_cannot_be_journalled_is_refused_and_not_mined(tmp_path):
    process, announced = start_network(tmp_path, "--no-ipfs")
    try:
        chain, account, gateway = Chain.at(announced["rpc_url"]), Account.create(), psutil.Process(process.pid)
        limits = gateway.rlimit(psutil.RLIMIT_FSIZE)
        gateway.rlimit(psutil.RLIMIT_FSIZE, ((tmp_path / "network/chain/journal").stat().st_size + 20, limits[1]))
        with pytest.raises(Unavailable, match="cannot write its journal"):
            fund(Home(tmp_path), chain, account.address, 1)
        gateway.rlimit(psutil.RLIMIT_FSIZE, limits)
        fund(Home(tmp_path), chain, account.address, 10)
    finally:
        os.kill(process.pid, signal.SIGTERM)
        process.wait()
    with network_up(tmp_path, "--no-ipfs"):
        assert chain.balance(account.address) == 10


def test_a_newer_journal_is_refused(tmp_path):
    (tmp_path / "journal").write_text("fedledger-journal 2\n")
    with pytest.raises(BadInput, match="format version 2"):
        Journal(tmp_path / "journal")


def test_a_command_keeps_its_network_up_for_another_that_is_using_it(tmp_path):
    started, borrowed = threading.Event(), threading.Event()

    def host():
        with embedded_network(tmp_path, Options(ipfs=False)):
            started.set()
            borrowed.wait()

    with ThreadPoolExecutor() as pool:
        hosting = pool.submit(host)
        assert started.wait(60)
        with embedded_network(tmp_path, Options(ipfs=False)) as network:
            borrowed.set()
            with pytest.raises(TimeoutError):
                hosting.result(timeout=0.5)
            assert Chain.at(network.rpc_url).block_number() > 0
        hosting.result()
    assert not (tmp_path / "network.json").exists()


def test_old_blocks_and_their_logs_outlast_a_checkpoint_and_its_loss(tmp_path):
    def seen(chain):
        logs = chain.request("eth_getLogs", {"fromBlock": "0x0"})
        return logs, chain.receipt(logs[0]["transactionHash"]), chain.block(3, transactions=True)["transactions"]

    with sandbox(Home(tmp_path)) as (connection, _):
        before, account = seen(chain := connection.ledger.chain), Account.create().address
        for _ in range(420):
            fund(Home(tmp_path), chain, account, 1)
        assert seen(chain) == before
    for _ in ("from the checkpoint", "from the journal"):
        with embedded_network(tmp_path, Options(ipfs=False, hub=False)) as network:
            chain = Chain.at(network.rpc_url)
            assert (seen(chain), chain.balance(account)) == (before, 420)
        (tmp_path / "network/chain/archive").write_bytes(b"damaged")
