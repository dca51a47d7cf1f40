"""A consortium on this machine alone: the home's embedded network, with the home's key as its auditor."""

from collections.abc import Iterator
from contextlib import contextmanager

from eth_account import Account

from fedledger.auditor.founding import deploy
from fedledger.contracts.chain import Chain
from fedledger.network.embedded import Options, embedded_network, hosts_chain
from fedledger.participant.faucet import fund
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.units import ETHER
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import Keys, development_keys

ALLOWANCE = 10_000 * ETHER


def sandbox_keys(home: Home) -> Keys:
    if home.consortium_file.exists() and not hosts_chain(home.path):
        raise NotAllowed(f"{home.path} is a real participant's home. Give this command a `home` of its own.")
    return development_keys(home)


@contextmanager
def sandbox(home: Home) -> Iterator[tuple[Connection, Keys]]:
    keys = sandbox_keys(home)
    with embedded_network(home.path, Options()) as network:
        assert network.rpc_url
        if not home.consortium_file.exists():
            fund(home, Chain.at(network.rpc_url), keys.address, ALLOWANCE)
            deploy(home, keys, network.rpc_url, "Auditor", Account.create().address, hosted=True)
        with connect(home, network) as connection:
            yield connection, keys
