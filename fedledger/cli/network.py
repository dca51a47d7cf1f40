import time
from typing import Annotated

import typer

from fedledger.cli.options import DEFAULT_HOME, HomePath, Json, address, group
from fedledger.cli.output import report
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import ETHER, in_ether

app = group("The home's own IPFS node and embedded chain.")


@app.command()
def up(
    home: HomePath = DEFAULT_HOME,
    chain: Annotated[
        bool | None,
        typer.Option(show_default="unless the home's consortium is elsewhere", help="Run the embedded chain."),
    ] = None,
    ipfs: Annotated[bool, typer.Option(help="Run the IPFS node.")] = True,
    rpc_host: Annotated[str, typer.Option(help="Where the chain listens.")] = "127.0.0.1",
    rpc_port: Annotated[int, typer.Option(min=0, max=65_535, show_default="the last one, or any")] = 0,
    block_seconds: Annotated[float, typer.Option(min=0, help="Time between blocks; 0 mines at once.")] = 0,
    listen: Annotated[
        str | None,
        typer.Option(metavar="MULTIADDR", help="Where IPFS peers may connect, such as /ip4/127.0.0.1/tcp/4001."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run them in the foreground. Once ready, network.json in the home holds their addresses."""
    from fedledger.network.embedded import Options, embedded_network, hosts_chain
    from fedledger.runtime.home import Home
    from fedledger.storage.ipfs import BlobStore

    consortium = Home(home).consortium() if Home(home).consortium_file.exists() else None
    chain = (not consortium or hosts_chain(home)) if chain is None else chain
    options = Options(
        chain, ipfs, rpc_host, rpc_port, block_seconds, listen, consortium.swarm_key if consortium else None
    )
    with embedded_network(home, options) as network:
        if not network.children:
            raise BadInput(f"The network of {home} is already running, or both its parts are switched off.")
        if consortium and network.ipfs_url:
            BlobStore(network.ipfs_url).keep_connected(consortium.ipfs_peers)
        found = network.announcement()
        report(
            as_json, found, *(f"{name}: {value}" for name, value in found.items() if value), "Ready. Ctrl-C stops it."
        )
        while True:
            network.require_running()
            time.sleep(1)


@app.command()
def fund(
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS...")],
    ether: Annotated[int, typer.Option(min=1, max=10**6)] = 100,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Give keys ether on this home's embedded chain."""
    from fedledger.contracts.chain import Chain
    from fedledger.network.embedded import Options, chain_directory, embedded_network
    from fedledger.runtime import faucet
    from fedledger.runtime.home import Home

    accounts = [address(text) for text in addresses]
    if not chain_directory(home).exists():
        raise BadInput(f"{home} has no embedded chain. Run this in the home of `fedledger network up`.")
    with embedded_network(home, Options(ipfs=False)) as network:
        chain = Chain.at(network.rpc_url or "")
        for account in accounts:
            faucet.fund(Home(home), chain, account, ether * ETHER)
        balances = {account: chain.balance(account) for account in accounts}
    report(as_json, {"balances": balances}, *(f"{account} holds {in_ether(wei)}." for account, wei in balances.items()))


@app.command()
def install(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Find or install anvil and Kubo now. Other commands do so when they first need them."""
    from fedledger.network import programs

    found = {"anvil": str(programs.anvil()), "kubo": str(programs.kubo())}
    report(as_json, found, *(f"{name}: {path}" for name, path in found.items()))
