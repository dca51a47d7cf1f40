from typing import Annotated

import typer

import fedledger
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    group,
)
from fedledger.cli.output import report, show_notice
from fedledger.protocol.units import in_ether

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
    with fedledger.LocalNetwork(home, on_progress=show_notice).up(
        chain=chain, ipfs=ipfs, rpc_host=rpc_host, rpc_port=rpc_port, block_seconds=block_seconds, listen=listen
    ) as network:
        found = network.announcement()
        report(
            as_json, found, *(f"{name}: {value}" for name, value in found.items() if value), "Ready. Ctrl-C stops it."
        )
        network.wait()


@app.command()
def fund(
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS...")],
    ether: Annotated[int, typer.Option(min=1, max=10**6)] = 100,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Give keys ether on this home's embedded chain."""
    balances = fedledger.LocalNetwork(home, on_progress=show_notice).fund(addresses, ether=ether)
    report(as_json, {"balances": balances}, *(f"{account} holds {in_ether(wei)}." for account, wei in balances.items()))


@app.command()
def install(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Find or install anvil and Kubo now. Other commands do so when they first need them."""
    found = fedledger.LocalNetwork(home, on_progress=show_notice).install()
    report(as_json, found, *(f"{name}: {path}" for name, path in found.items()))
