"""A consortium on this machine alone: the home's embedded network, with the home's key as its auditor."""

from collections.abc import Iterator
from contextlib import contextmanager

from fedledger.auditor import founding
from fedledger.contracts.chain import Chain
from fedledger.participant.faucet import fund
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.task import NO_CID
from fedledger.protocol.units import ETHER
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import Network, Options, embedded_network, hosts_chain
from fedledger.runtime.keys import Keys, development_keys, new_account

ALLOWANCE = 10_000 * ETHER


def sandbox_keys(home: Home) -> Keys:
    if home.consortium_file.exists() and not hosts_chain(home.path):
        raise NotAllowed(f"{home.path} is a real participant's home. Give this command a `home` of its own.")
    return development_keys(home)


@contextmanager
def sandbox(home: Home, keys: Keys | None = None) -> Iterator[tuple[Connection, Keys]]:
    """By default with a development key."""
    keys = keys or sandbox_keys(home)
    with embedded_network(home.path, Options()) as network:
        assert network.rpc_url
        if not home.consortium_file.exists():
            fund(home, Chain.at(network.rpc_url), keys.address, ALLOWANCE)
            founding.deploy(founding.Site(home, network, is_simulated=True), keys, "Auditor", new_account().address)
        if not home.consortium().hub_list:
            _upgrade(home, network, keys)
        with connect(home, network) as connection:
            yield connection, keys


def _upgrade(home: Home, network: Network, keys: Keys) -> None:
    """A simulation that release 0.1.0 left unfinished cannot be resumed, so it is ended."""
    with connect(home, network) as connection:
        for view in founding.running_tasks(connection):
            tasks, why = view.tasks, "The home was upgraded."
            step = tasks.halt(view.id, why) if view.progress.phase.is_training else tasks.reject(view.id, why, NO_CID)
            step.send(keys.account)
        founding.upgrade(connection, keys, is_simulated=True)
