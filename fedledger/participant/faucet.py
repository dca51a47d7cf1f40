"""Ether on the embedded chain, where it is worth nothing."""

from eth_account import Account

from fedledger.contracts.chain import Chain
from fedledger.network.chain import faucet_key
from fedledger.network.embedded import chain_directory
from fedledger.protocol.task import Address
from fedledger.runtime.home import Home


def fund(home: Home, chain: Chain, address: Address, wei: int) -> None:
    chain.send(Account.from_key(faucet_key(chain_directory(home.path))), address, value=wei, shared_account=True)
