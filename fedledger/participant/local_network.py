"""A home's own hub, IPFS node and embedded chain."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fedledger.arguments import Names, PathLike, absolute, as_names
from fedledger.contracts.binding import FORMER_CONTRACTS
from fedledger.contracts.chain import Chain
from fedledger.network import programs
from fedledger.participant import faucet
from fedledger.participant.session import Session
from fedledger.progress import reporting_to
from fedledger.protocol.errors import BadOption, NotAllowed, NotFound
from fedledger.protocol.records import parse
from fedledger.protocol.task import Address
from fedledger.protocol.units import ETHER
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.hosting import (
    IPFS_URL_VARIABLE,
    Network,
    Options,
    chain_directory,
    embedded_network,
    hosts_chain,
    operates_hub,
)


class LocalNetwork(Session):
    """A home's hub, IPFS node and embedded chain. The roles' methods start them when needed; `up` keeps them running.

    Example:
        network = fedledger.LocalNetwork("regulator")
        with network.up(hub_url="https://hub.example.org:8443") as running:
            network.fund(fedledger.Participant("regulator").address)
            url = running.hub_url
    """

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
        hub_url: str | None = None,
        hub_listen: str | None = None,
        certificate: PathLike | None = None,
        certificate_key: PathLike | None = None,
    ) -> Iterator[Network]:
        """Runs them inside `with`, and gives their addresses.

        Those are `hub_url`, `sponsor`, `rpc_url`, `ipfs_url`, `ipfs_id` and `ipfs_peer`.

        Args:
            chain: Whether to run the embedded chain. By default, unless the home's consortium is elsewhere.
            ipfs: Whether to run the IPFS node, without which there is no hub.
            rpc_host: Where the chain and the hub listen for plain HTTP.
            rpc_port: Their port. By default the last one, or at first any.
            block_seconds: The time between blocks. With 0, each transaction is mined at once.
            listen: The multiaddress at which other hubs' IPFS nodes may connect.
            hub_url: Where members reach the hub over TLS, as https://HOST:PORT.
            hub_listen: Where it listens for that, as ADDRESS:PORT. By default on that port of every address.
            certificate: The hub's certificate chain, as PEM. By default the hub makes one, which members pin.
            certificate_key: Its key, if that is in another file.
        """
        home = self._home
        if not hub_url and (hub_listen or certificate or certificate_key):
            raise BadOption("`hub_listen` and `certificate` need `hub_url`.")
        given = {
            "chain": (not home.consortium_file.exists() or hosts_chain(home.path)) if chain is None else chain,
            "ipfs": ipfs, "rpc_host": rpc_host, "rpc_port": rpc_port, "block_seconds": block_seconds,
            "swarm_listen": listen, "hub_url": hub_url, "hub_listen": hub_listen,
            "certificate": absolute(certificate), "certificate_key": absolute(certificate_key),
        }  # fmt: skip
        options = parse(Options, dict[str, object](given), "An option", BadOption)
        if not (options.chain or options.ipfs or os.environ.get(IPFS_URL_VARIABLE)):
            raise BadOption("With no chain and no IPFS node, there is nothing to run.")
        with reporting_to(self._on_progress), embedded_network(home.path, options, lasting=True) as network:
            yield network

    def announce(self, *, remove: bool = False) -> str | None:
        """Lists this home's hub on the chain, as `up` last ran it, and returns its URL.

        Members then find it by themselves.

        Args:
            remove: Whether to take it off the list instead.
        """
        with self._signing() as (connection, keys):
            if not (hubs := connection.ledger.hubs):
                raise NotAllowed(FORMER_CONTRACTS)
            if remove:
                hubs.unlist(keys.address).send(keys.account)
                return None
            if not operates_hub(self.home) or not (network := connection.own_network()).hub_url:
                raise NotFound(f"{self.home} runs no hub. Start one with `fedledger network up` and `hub_url`.")
            hubs.announce(network.hub_url, bytes.fromhex(network.hub_certificate)).send(keys.account)
            return network.hub_url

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
        with reporting_to(self._on_progress), embedded_network(home.path, Options(ipfs=False, hub=False)) as network:
            chain = Chain.at(network.rpc_url or "")
            for account in accounts:
                faucet.fund(home, chain, account, int(ether * ETHER))
            return {account: chain.balance(account) for account in accounts}

    def install(self) -> dict[str, Path]:
        """Finds or installs anvil and Kubo now, and returns their paths. Other methods do so when they need them."""
        with reporting_to(self._on_progress):
            return {"anvil": programs.anvil(), "kubo": programs.kubo()}
