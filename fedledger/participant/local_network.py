"""A home's own IPFS node and embedded chain."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fedledger.arguments import Names, PathLike, as_names, home_path
from fedledger.contracts.chain import Chain
from fedledger.network import programs
from fedledger.network.embedded import Network, Options, chain_directory, embedded_network, hosts_chain
from fedledger.participant import faucet
from fedledger.progress import OnProgress, reporting_to
from fedledger.protocol.errors import BadOption, NotAllowed, NotFound
from fedledger.protocol.task import Address
from fedledger.protocol.units import ETHER
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.home import Home
from fedledger.storage.ipfs import BlobStore


class LocalNetwork:
    """A home's IPFS node and embedded chain. Methods of the roles start them when needed; `up` keeps them running.

    Example:
        network = fedledger.LocalNetwork("regulator")
        with network.up(listen="/ip4/127.0.0.1/tcp/4001") as running:
            network.fund(fedledger.Participant("regulator").address)
            url = running.rpc_url
    """

    def __init__(self, home: PathLike | None = None, *, on_progress: OnProgress | None = None) -> None:
        """
        Args:
            home: The participant's folder. By default FEDLEDGER_HOME, or else ~/.fedledger.
            on_progress: Is called with a `Notice` when a program is being installed.
        """
        self._home, self._on_progress = Home(home_path(home)), on_progress

    @contextmanager
    def up(
        self,
        *,
        chain: bool | None = None,
        ipfs: bool = True,
        rpc_host: str = "127.0.0.1",
        rpc_port: int = 0,
        block_seconds: float = 0,
        listen: str | None = None,
    ) -> Iterator[Network]:
        """Runs them inside `with`, and gives their `rpc_url`, `ipfs_url`, `ipfs_id` and `ipfs_peer`.

        Args:
            chain: Whether to run the embedded chain. By default, unless the home's consortium is elsewhere.
            ipfs: Whether to run the IPFS node.
            rpc_host: Where the chain listens.
            rpc_port: By default the last one, or any.
            block_seconds: The time between blocks. With 0, each transaction is mined at once.
            listen: The multiaddress at which IPFS peers may connect.
        """
        if not (0 <= rpc_port < 2**16 and block_seconds >= 0):
            raise BadOption("`rpc_port` must be from 0 to 65535, and `block_seconds` cannot be negative.")
        home = self._home
        consortium = home.consortium() if home.consortium_file.exists() else None
        chain = (not consortium or hosts_chain(home.path)) if chain is None else chain
        swarm_key = consortium.swarm_key if consortium else None
        options = Options(chain, ipfs, rpc_host, rpc_port, block_seconds, listen, swarm_key)
        with reporting_to(self._on_progress), embedded_network(home.path, options) as network:
            if not network.children:
                raise NotAllowed(f"The network of {home.path} is already running, or both its parts are switched off.")
            if consortium and network.ipfs_url:
                BlobStore(network.ipfs_url).keep_connected(consortium.ipfs_peers)
            yield network

    def fund(self, addresses: Names, *, ether: int = 100) -> dict[Address, int]:
        """Gives keys ether on this home's embedded chain, and returns their balances in wei.

        Args:
            addresses: One address, or several.
            ether: How much each gets, from 1 to 1,000,000.
        """
        accounts, home = [checked_address(text) for text in as_names(addresses)], self._home
        if not 1 <= ether <= 10**6:
            raise BadOption(f"`ether` must be from 1 to 1,000,000, and is {ether}.")
        if not chain_directory(home.path).exists():
            raise NotFound(f"{home.path} has no embedded chain. Run this in the home of `fedledger network up`.")
        with reporting_to(self._on_progress), embedded_network(home.path, Options(ipfs=False)) as network:
            chain = Chain.at(network.rpc_url or "")
            for account in accounts:
                faucet.fund(home, chain, account, int(ether * ETHER))
            return {account: chain.balance(account) for account in accounts}

    def install(self) -> dict[str, Path]:
        """Finds or installs anvil and Kubo now, and returns their paths. Other methods do so when they need them."""
        with reporting_to(self._on_progress):
            return {"anvil": programs.anvil(), "kubo": programs.kubo()}
