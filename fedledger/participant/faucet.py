"""Ether on the embedded chain, where it is worth nothing."""

from eth_account import Account

from fedledger.contracts.chain import Chain
from fedledger.contracts.sending import Sender
from fedledger.network.gateway import faucet_key
from fedledger.protocol.task import Address
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import chain_directory


def fund(home: Home, chain: Chain, address: Address, wei: int) -> None:
    Sender(chain, Account.from_key(faucet_key(chain_directory(home.path))), shared_account=True).send(
        address, value=wei
    )
