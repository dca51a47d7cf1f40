"""What geth, Besu, Nethermind and hosted providers do, played by a proxy in front of anvil."""

import time
from contextlib import ExitStack
from itertools import count

import pytest
from eth_account import Account

from fedledger.contracts.chain import Chain
from fedledger.contracts.governance import Consortium, Tasks
from fedledger.contracts.sending import Sender
from fedledger.progress import reporting_to
from fedledger.protocol.errors import InsufficientFunds, Reverted, TooLarge, Unavailable
from fedledger.protocol.task import Phase
from fedledger.protocol.units import ETHER
from tests.nodes import run_anvil
from tests.proxies import altering
from tests.task_driver import TaskDriver, funded


@pytest.fixture
def through(anvil_url):
    with ExitStack() as stack:
        yield lambda alter, url=anvil_url, **options: Chain.at(stack.enter_context(altering(url, alter)), **options)


@pytest.fixture(scope="module")
def driver(chain):
    return TaskDriver(chain)


def refusal(message, **more):
    return {"error": {"code": -32000, "message": message, **more}}


def pays_once(chain, altered, sender=None):
    """Returns what the sender was told meanwhile, and the receipt."""
    sender, recipient, told = sender or funded(chain), Account.create().address, []
    with reporting_to(told.append):
        receipt = Sender(altered, sender).send(recipient, value=ETHER)
    assert (chain.balance(recipient), chain.nonce(sender.address)) == (ETHER, 1)
    return " ".join(notice.message for notice in told), receipt


def test_a_broadcast_whose_answer_is_lost_is_followed_up_and_its_hash_is_told(chain, through):
    failures = []

    def alter(method, params, node):
        if method == "eth_sendRawTransaction":
            node(method, params)
            failures.extend([502] * 4)
        return failures and failures.pop()

    told, receipt = pays_once(chain, through(alter))
    assert receipt.transaction in told and "do not repeat it" in told


@pytest.mark.parametrize("reply", [{"result": None}, refusal("transaction indexing is in progress")])
def test_a_mined_transaction_whose_receipt_lags_is_not_reported_as_undone(chain, through, reply):
    until = time.monotonic() + 2.5
    pays_once(chain, through(lambda method, *_: method.endswith("Receipt") and time.monotonic() < until and reply))


def test_where_gas_is_free_an_offer_that_is_known_is_waited_for(tmp_path, through):
    with run_anvil(tmp_path, "--base-fee", "0", "--gas-price", "0", "--disable-min-priority-fee") as url:
        chain, offers = Chain.at(url), []

        def alter(method, params, node):
            if method == "eth_maxPriorityFeePerGas":
                return {"result": "0x0"}
            if method == "eth_sendRawTransaction":
                offers.append(params[0])
                if len(offers) == 3:
                    node(method, params)
                return refusal("Known transaction")

        pays_once(chain, through(alter, url, patience=0.05))
        assert len(set(offers)) == 1


def test_a_balancer_whose_reads_do_not_see_the_pool(chain, through):
    held, polls = [], count()

    def alter(method, params, node):
        if method == "eth_sendRawTransaction":
            held.append(params)
            return {"result": "0x"}
        if method == "eth_getTransactionReceipt" and next(polls) == 11:
            node("eth_sendRawTransaction", held[0])

    pays_once(chain, through(alter))


def test_the_wait_for_confirmations_is_bounded(chain, through):
    told, _ = pays_once(chain, through(lambda *_: None, confirmations=5, patience=0.2))
    assert "no more blocks come" in told


def test_the_blocks_gas_limit_is_respected(chain, through):
    def alter(method, params, node):
        if method == "eth_getBlockByNumber":
            return {"result": node(method, params)["result"] | {"gasLimit": hex(60_000)}}

    sender = Sender(through(alter), funded(chain))
    sent = sender.send(Account.create().address, spare_gas=10**6).transaction
    assert int(chain.request("eth_getTransactionByHash", sent)["gas"], 16) == 60_000
    with pytest.raises(TooLarge, match="may use 60,000"):
        sender.send(Account.create().address, b"x" * 2000)


def test_a_deadline_passes_on_an_idle_chain_that_judges_by_its_latest_block(tmp_path, through):
    def alter(method, params, node):
        return node(method, ["latest" if value == "pending" else value for value in params])

    with run_anvil(tmp_path, "--timestamp", str(int(time.time()) - 30 * 86_400)) as url:
        driver = TaskDriver(Chain.at(url))
        driver.ledger.chain.request("evm_setNextBlockTimestamp", int(time.time()))
        tasks = Tasks(through(alter, url), driver.tasks.address)
        assert tasks.state(1).time < tasks.ends_at(1) < tasks.clock()
        tasks.advance(1).send(driver.trainers[0])
        assert driver.progress.phase == Phase.EXPIRED


@pytest.mark.parametrize("spelt", [lambda data: {"data": data}, lambda data: f"Reverted {data}"])
def test_each_nodes_way_to_send_a_revert_gives_the_sentence(driver, through, spelt):
    def alter(method, params, node):
        if error := node(method, params).get("error"):
            return refusal("VM execution error", data=spelt(error["data"]))

    with pytest.raises(Reverted, match="is not this task's trainer"):
        Tasks(through(alter), driver.tasks.address).opt_out(1).send(driver.owner)


@pytest.mark.parametrize("words", ["Upfront cost exceeds account balance", "Sender doesn't have enough funds to send"])
def test_each_nodes_words_for_an_empty_account(chain, through, words):
    altered = through(lambda method, *_: method == "eth_sendRawTransaction" and refusal(words))
    with pytest.raises(InsufficientFunds):
        Sender(altered, funded(chain)).send(Account.create().address)


@pytest.mark.parametrize("lag", ["cuts short", "refuses"])
def test_logs_from_a_lagging_node_are_whole(chain, through, lag):
    driver, tries = TaskDriver(chain), count()
    first, last = driver.proposal.block, chain.block_number()

    def alter(method, params, node):
        if method == "eth_getLogs" and "toBlock" in params[0] and next(tries) < 2:
            if lag == "refuses":
                return refusal("block range extends beyond current head block")
            return node(method, [params[0] | {"toBlock": hex(last - 2)}])

    assert Tasks(through(alter), driver.tasks.address).events(first, last) == driver.tasks.events(first, last)


def test_a_range_that_was_too_large_once_grows_back(chain, driver, through):
    spans, consortium = [], driver.ledger.consortium
    chain.request("anvil_mine", 300)

    def alter(method, params, node):
        if method == "eth_getLogs" and "toBlock" in params[0]:
            spans.append(int(params[0]["toBlock"], 16) - int(params[0]["fromBlock"], 16))
            return len(spans) <= 6 and 413

    last = chain.block_number()
    assert Consortium(through(alter), consortium.address).events(0, last) == consortium.events(0, last)
    assert max(spans[7:]) > 4 * spans[6]


def test_a_providers_key_in_its_own_error_is_not_repeated(through):
    altered = through(
        lambda method, *_: method == "eth_blockNumber" and refusal("https://node.example/KEY is over quota")
    )
    with pytest.raises(Unavailable, match="over quota") as raised:
        altered.block_number()
    assert "KEY" not in str(raised.value)
