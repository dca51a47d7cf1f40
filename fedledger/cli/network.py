from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    PasswordFile,
    group,
)
from fedledger.cli.output import report, show_notice
from fedledger.protocol.units import in_ether

app = group("The home's own hub, IPFS node and embedded chain.")


@app.command()
def up(
    home: HomePath = DEFAULT_HOME,
    chain: Annotated[
        bool | None,
        typer.Option(show_default="unless the home's consortium is elsewhere", help="Run the embedded chain."),
    ] = None,
    ipfs: Annotated[bool, typer.Option(help="Run the IPFS node, without which there is no hub.")] = True,
    rpc_host: Annotated[str, typer.Option(help="Where the chain and the hub listen for plain HTTP.")] = "127.0.0.1",
    rpc_port: Annotated[int, typer.Option(min=0, max=65_535, show_default="the last one, or any")] = 0,
    block_seconds: Annotated[float, typer.Option(min=0, help="Time between blocks; 0 mines at once.")] = 0,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="MULTIADDR", help="Where other hubs' IPFS nodes may connect, such as /ip4/127.0.0.1/tcp/4001."
        ),
    ] = None,
    hub_url: Annotated[
        str | None, typer.Option(metavar="https://HOST:PORT", help="Where members reach the hub.")
    ] = None,
    hub_listen: Annotated[
        str | None, typer.Option(metavar="ADDRESS:PORT", show_default="that port, on every address")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(show_default="its own, which members pin", help="The hub's, as PEM.")
    ] = None,
    certificate_key: Annotated[Path | None, typer.Option(help="Its key, if that is in another file.")] = None,
    as_json: Json = False,
) -> None:
    """Run them in the foreground. Once ready, network.json in the home holds their addresses."""
    with fedledger.LocalNetwork(home, on_progress=show_notice).up(
        chain=chain, ipfs=ipfs, rpc_host=rpc_host, rpc_port=rpc_port, block_seconds=block_seconds, listen=listen,
        hub_url=hub_url, hub_listen=hub_listen, certificate=certificate, certificate_key=certificate_key,
    ) as network:  # fmt: skip
        found = network.announcement()
        report(
            as_json, found, *(f"{name}: {value}" for name, value in found.items() if value), "Ready. Ctrl-C stops it."
        )
        network.wait()


@app.command()
def announce(
    remove: Annotated[bool, typer.Option("--remove", help="Take it off the list instead.")] = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """List this home's hub on the chain, where members find it by themselves."""
    url = opened(fedledger.LocalNetwork, home, password_file).announce(remove=remove)
    report(as_json, {"hub_url": url}, f"Listed {url}." if url else "This home's hub is no longer listed.")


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
