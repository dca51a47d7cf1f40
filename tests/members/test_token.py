"""A consortium that pays in a token, and whose members hold no coin."""

import pytest
import solcx
from eth_account import Account
from eth_utils import keccak

import fedledger
from fedledger.contracts.bindings import TokenBinding
from fedledger.contracts.money import fit_currency
from fedledger.contracts.sending import Sender
from fedledger.protocol.signatures import words
from tests.commands import ROOT, call
from tests.consortium import Consortium
from tests.task_driver import funded


@pytest.fixture(scope="module")
def tokens(chain):
    source = ROOT / "tests" / "solidity" / "Dollars.sol"
    settings = {
        "remappings": [f"@openzeppelin/contracts/={ROOT}/.toolchain/openzeppelin/"],
        "evmVersion": "shanghai",
        "outputSelection": {"it": {"*": ["evm.bytecode.object"]}},
    }
    given = {"language": "Solidity", "sources": {"it": {"content": source.read_text()}}, "settings": settings}
    built = solcx.compile_standard(given, solc_binary=ROOT / ".toolchain" / "solc")["contracts"]["it"]
    codes = {name: bytes.fromhex(one["evm"]["bytecode"]["object"]) for name, one in built.items()}
    return {name: Sender(chain, funded(chain)).send(None, code).created for name, code in codes.items()}


def test_what_is_no_token_or_rebases_is_refused(chain, tokens):
    for address, cause in ((tokens["RebasingDollar"], "USD rebases"), (Account.create().address, "is no ERC-20")):
        with pytest.raises(fedledger.BadOption, match=cause):
            fit_currency(chain, address)


def test_members_with_no_coin_stake_and_are_paid_in_a_token(tmp_path, monkeypatch, chain, anvil_url, tokens):
    token, minter = TokenBinding(chain, tokens["Dollar"]), Sender(chain, funded(chain))
    with Consortium(tmp_path, monkeypatch, verifiers=1, node=anvil_url, token=token.address, coin=False) as consortium:
        with pytest.raises(fedledger.InsufficientFunds, match=r"holds 0 USD, and this needs 1\.11 USD"):
            consortium.propose("--rounds", 2)
        members = [consortium.addresses[name] for name in consortium.members]
        for address in members:
            minter.send(token.address, keccak(text="mint(address)")[:4] + words(address))
        told = call("coordinator", "propose", tmp_path / "task.toml", "--dry-run", "--home", tmp_path / "owner").stdout
        assert "0.11 USD go into escrow, and a bond of 1 USD" in told and "Gas, at today's price" in told
        assert not consortium.connection.ledger.tasks.task_count()

        view = consortium.open_task("--rounds", 2)
        consortium.run_everyone()
        assert "USD of pay to withdraw" in call("status", "--home", tmp_path / "trainer-0").stdout
        consortium.assert_nothing_lost(view)
        assert consortium.do("owner", "publish")["contract"]
        balances = list(map(token.balance_of, members))
        assert sum(balances) == 500 * 10**6 and balances[0] < 100 * 10**6 < min(balances[1:])
        assert not any(map(chain.balance, members))
