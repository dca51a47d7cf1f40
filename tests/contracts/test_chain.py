"""Nodes that are less obliging than the embedded one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from eth_account import Account
from web3 import HTTPProvider

from fedledger.contracts.chain import Chain
from fedledger.contracts.feed import EventFeed
from fedledger.contracts.governance import Consortium
from fedledger.contracts.sending import Sender
from fedledger.protocol.errors import BadInput, Reverted, Unavailable
from fedledger.protocol.units import ETHER
from tests.commands import eventually
from tests.nodes import run_anvil
from tests.task_driver import TaskDriver, funded


@pytest.fixture
def own_node(tmp_path):
    with run_anvil(tmp_path) as url:
        yield url


def test_an_empty_account_is_told_so(chain):
    with pytest.raises(BadInput, match="holds 0 ETH, too little"):
        Sender(chain, Account.create()).send(Account.create().address, value=1)


def test_a_revert_is_a_sentence(chain):
    driver = TaskDriver(chain)
    with pytest.raises(Reverted, match=f"^{driver.owner.address} is not this task's trainer.$"):
        driver.tasks.opt_out(driver.task).send(driver.owner)


def test_a_node_that_is_down_is_named_without_its_url(tmp_path):
    with run_anvil(tmp_path) as url:
        pass
    with pytest.raises(Unavailable, match="does not answer") as raised:
        Chain.at(f"{url}/secret-api-key")
    assert "secret" not in str(raised.value)


def test_a_stuck_transaction_is_replaced_at_a_higher_fee(own_node):
    chain, recipient = Chain.at(own_node, patience=0.1), Account.create().address
    sender = funded(chain)
    chain.request("evm_setAutomine", False)

    def offered():
        waiting = chain.request("txpool_content")["pending"].get(sender.address.lower(), {})
        return max((int(sent["maxFeePerGas"], 16) for sent in waiting.values()), default=0)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(Sender(chain, sender).send, recipient, value=ETHER)
        first = eventually(offered)
        eventually(lambda: offered() > first)
        chain.request("evm_setAutomine", True)
        chain.request("evm_mine")
        assert sending.result().succeeded
    assert chain.balance(recipient) == ETHER


def test_a_send_waits_for_its_confirmations(own_node):
    chain = Chain.at(own_node, confirmations=2)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(Sender(chain, funded(chain)).send, Account.create().address)
        eventually(chain.block_number)
        chain.request("evm_mine")
        with pytest.raises(TimeoutError):
            sending.result(timeout=0.3)
        chain.request("evm_mine")
        assert sending.result().block == 1


def test_limits_on_log_ranges_and_on_the_rate_are_worked_around(chain, anvil_url):
    first = chain.block_number()
    consortium, node, calls = TaskDriver(chain).ledger.consortium, HTTPProvider(anvil_url), []

    def strict(method, params):
        calls.append(method)
        if len(calls) == 3:
            return {"error": {"code": -32005, "message": "Rate limit exceeded"}}
        if method == "eth_getLogs" and int(params[0]["toBlock"], 16) - int(params[0]["fromBlock"], 16) > 4:
            return {"error": {"code": -32600, "message": "query exceeds max block range"}}
        return node.make_request(method, params)

    last = chain.block_number()
    assert Consortium(Chain(strict), consortium.address).events(first, last) == consortium.events(first, last)
    assert calls.count("eth_getLogs") > 8


def test_events_that_a_reorganisation_undid_are_forgotten(own_node):
    driver, feed = TaskDriver(Chain.at(own_node)), EventFeed(0, 1)
    chain = driver.ledger.chain

    def left():
        return [event.args["account"] for event in feed.read(driver.tasks).named("Left")]

    snapshot = chain.request("evm_snapshot")
    driver.tasks.opt_out(1).send(driver.trainers[0])
    assert left() == [driver.trainers[0].address]
    chain.request("evm_revert", snapshot)
    for trainer in driver.trainers[1:]:
        driver.tasks.opt_out(1).send(trainer)
    assert left() == [trainer.address for trainer in driver.trainers[1:]]


def test_a_transaction_whose_nonce_another_process_took_is_made_again(chain, anvil_url):
    sender, node, rivals = funded(chain), HTTPProvider(anvil_url), [Account.create().address]

    def overtaken(method, params):
        if method == "eth_sendRawTransaction" and rivals:
            Sender(chain, sender).send(rivals.pop())
        return node.make_request(method, params)

    assert Sender(Chain(overtaken), sender).send(Account.create().address).succeeded
    assert chain.request("eth_getTransactionCount", sender.address, "latest") == "0x2"
