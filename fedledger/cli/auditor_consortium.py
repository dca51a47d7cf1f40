"""The auditor's commands about the consortium: its contracts, its policy and its members."""

import dataclasses
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    PasswordFile,
    address,
    group,
)
from fedledger.cli.output import note, report, table
from fedledger.protocol.task import ETHER, NO_CID, WHOLE

app = group("")

Ether = Annotated[float | None, typer.Option(min=0, max=100_000, metavar="ETH")]
Share = Annotated[float | None, typer.Option(min=0, max=1, metavar="0..1")]
Count = Annotated[int | None, typer.Option(min=1, max=128)]
Seconds = Annotated[int | None, typer.Option(min=1, max=365 * 86_400)]

_POLICY_UNITS = {
    **dict.fromkeys(
        ("min_round_reward", "min_verifier_fee", "min_trainer_stake", "min_verifier_stake", "min_owner_bond"), ETHER
    ),
    **dict.fromkeys(("min_quality", "max_group_gap", "min_robustness"), WHOLE),
    "max_epsilon": 1000,
}


@app.command()
def deploy(
    name: Annotated[str, typer.Option(help="The auditor's name, for all to read.")],
    treasury: Annotated[str, typer.Option(metavar="ADDRESS", help="Receives slashed stakes. It cannot be an auditor.")],
    rpc_url: Annotated[
        str | None, typer.Option(show_default="this home's embedded chain", help="Any EVM node.")
    ] = None,
    public_rpc_url: Annotated[str | None, typer.Option(help="The URL that the others use, if it differs.")] = None,
    ipfs_peer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MULTIADDR",
            show_default="this home's node, if it listens",
            help="A node that every member dials. May be repeated.",
        ),
    ] = None,
    confirmations: Annotated[int, typer.Option(min=0, help="Blocks to wait after each transaction.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Also write the consortium file here.")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Deploy the contracts, and write the consortium file that the others start from."""
    from fedledger.auditor import founding
    from fedledger.cli.access import unlock
    from fedledger.files import write_private
    from fedledger.network.embedded import Options, embedded_network
    from fedledger.runtime.home import Home

    keys, treasury = unlock(home, password_file), address(treasury)
    with embedded_network(home, Options(chain=not rpc_url)) as network:
        peers = [
            peer if "/p2p/" in peer else f"{peer}/p2p/{network.ipfs_id}"
            for peer in ipfs_peer or filter(None, [network.ipfs_peer])
        ]
        consortium = founding.deploy(
            Home(home), keys, rpc_url or network.rpc_url or "", name, treasury,
            hosted=not rpc_url, public_rpc_url=public_rpc_url, ipfs_peers=peers, confirmations=confirmations,
        )  # fmt: skip
    if output:
        write_private(output, consortium.model_dump_json(indent=1))
    if not peers:
        note("The file names no IPFS peer, so members' nodes will not find each other. Add one to its ipfs_peers.")
    path = output or Home(home).consortium_file
    payload = consortium.model_dump(exclude={"swarm_key", "rpc_url"}) | {"file": str(path)}
    report(as_json, payload, f"Deployed. Give {path} to the members privately: it holds the key of the IPFS swarm.")


@app.command()
def policy(
    context: typer.Context,
    min_round_reward: Ether = None,
    min_verifier_fee: Ether = None,
    min_trainer_stake: Ether = None,
    min_verifier_stake: Ether = None,
    min_owner_bond: Ether = None,
    min_trainers: Count = None,
    min_verifiers: Count = None,
    min_reputation: Annotated[int | None, typer.Option(min=-(10**9), max=10**9)] = None,
    min_phase_seconds: Seconds = None,
    review_seconds: Seconds = None,
    max_epsilon: Annotated[
        float | None, typer.Option(min=0, max=1000, help="0 demands no differential privacy.")
    ] = None,
    min_quality: Share = None,
    max_group_gap: Share = None,
    min_robustness: Share = None,
    text: Annotated[Path | None, typer.Option(help="The policy in words; every member can read it.")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Show the policy or, with options, add a version of it. Approved tasks keep the version that they have."""
    from fedledger.cli.access import connected, unlock
    from fedledger.files import read_file
    from fedledger.storage import cid

    with connected(home) as connection:
        consortium = connection.ledger.consortium
        current = consortium.policy()
        given = {
            name: value for name in vars(current) if name != "text" and (value := context.params[name]) is not None
        }
        changes: dict[str, Any] = {
            name: int(Decimal(str(value)) * _POLICY_UNITS.get(name, 1)) for name, value in given.items()
        }
        if changes or text:
            (keys := unlock(home, password_file)).require_fit_for(connection.consortium.chain_id)
            changes |= {"text": connection.store.put(read_file(text))} if text else {}
            consortium.send(
                keys.account, "setPolicy", dataclasses.astuple(current := dataclasses.replace(current, **changes))
            )
        version = consortium.call("policyVersion")
    shown = {
        name: value / _POLICY_UNITS[name] if name in _POLICY_UNITS else value for name, value in vars(current).items()
    }
    shown["text"] = None if current.text == NO_CID else cid.to_text(current.text)
    report(
        as_json,
        {"version": version, **shown},
        f"Policy, version {version}:",
        *table((n.replace("_", "-"), v) for n, v in shown.items()),
    )


@app.command()
def admit(
    addresses: Annotated[list[str] | None, typer.Argument(metavar="[ADDRESS]...")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Admit participants, and list all that have registered. Confirm each address with its organisation first."""
    from fedledger.cli.access import connected, signing
    from fedledger.runtime.membership import participants

    with connected(home) as connection:
        if accounts := [address(text) for text in addresses or ()]:
            with signing(home, password_file) as (signer, keys):
                for account in accounts:
                    signer.ledger.consortium.send(keys.account, "setAdmitted", account, True)
        rows = [
            {
                "address": account,
                "admission": p.admission.words,
                "roles": " ".join(p.role_names),
                "reputation": p.reputation,
                "name": p.name,
            }
            for account, p in participants(connection).items()
        ]
    report(as_json, {"participants": rows}, *table([list(rows[0]), *(list(row.values()) for row in rows)]))


@app.command()
def appoint(
    account: Annotated[str, typer.Argument(metavar="ADDRESS")],
    remove: Annotated[bool, typer.Option("--remove", help="Remove it; the last auditor stays.")] = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Make a key an auditor of the consortium."""
    from fedledger.cli.access import signing

    with signing(home, password_file) as (connection, keys):
        connection.ledger.consortium.send(keys.account, "setAuditor", address(account), not remove)
    report(
        as_json,
        {"address": account, "auditor": not remove},
        f"{account} is {'no longer' if remove else 'now'} an auditor.",
    )
