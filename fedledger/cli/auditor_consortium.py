"""The auditor's commands about the consortium: its contracts and its policy."""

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
from fedledger.cli.output import report, table

app = group("")
Ether = Annotated[float | None, typer.Option(min=0, max=10**9, metavar="AMOUNT")]
Share = Annotated[float | None, typer.Option(min=0, max=1, metavar="0..1")]
Count = Annotated[int | None, typer.Option(min=1, max=128)]
Seconds = Annotated[int | None, typer.Option(min=1, max=365 * 86_400)]


@app.command()
def deploy(
    name: Annotated[str, typer.Option(help="The auditor's name, for all to read.")],
    treasury: Annotated[str, typer.Option(metavar="ADDRESS", help="Receives slashed stakes. It cannot be an auditor.")],
    token: Annotated[
        str | None, typer.Option(metavar="ADDRESS", show_default="the chain's coin", help="The ERC-20 token to pay in.")
    ] = None,
    rpc_url: Annotated[
        str | None, typer.Option(show_default="this home's embedded chain", help="Any EVM node.")
    ] = None,
    public_rpc_url: Annotated[str | None, typer.Option(help="The URL of a node that is open to all members.")] = None,
    ipfs_peer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MULTIADDR",
            help="For members with IPFS nodes of their own, one that those dial. May be repeated.",
        ),
    ] = None,
    confirmations: Annotated[int, typer.Option(min=0, help="Blocks to wait after each transaction.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Also write the consortium file here.")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Deploy the contracts, and write the consortium file that the others start from."""
    consortium = opened(fedledger.Auditor, home, password_file).deploy(
        name, treasury, token=token, rpc_url=rpc_url, public_rpc_url=public_rpc_url, ipfs_peers=ipfs_peer,
        confirmations=confirmations, output=output,
    )  # fmt: skip
    _report_file(consortium, output or home / "consortium.json", "Deployed. Invite the members, or give them", as_json)


@app.command()
def upgrade(
    output: Annotated[Path | None, typer.Option(help="Also write the new consortium file here.")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Carry a consortium of release 0.1.0 over to today's contracts."""
    consortium = opened(fedledger.Auditor, home, password_file).upgrade(output=output)
    _report_file(consortium, output or home / "consortium.json", "Upgraded. Each member must give `register`", as_json)


def _report_file(consortium: fedledger.ConsortiumFile, path: Path, done: str, as_json: bool) -> None:
    caution = " Do so privately: it holds the key of the IPFS swarm." * bool(consortium.swarm_key)
    report(as_json, consortium.model_dump(exclude={"swarm_key"}) | {"file": path}, f"{done} {path}.{caution}")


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
        str | None, typer.Option(metavar="E|none", help="The largest privacy budget; none allows tasks with no noise.")
    ] = None,
    min_quality: Share = None,
    max_group_gap: Share = None,
    max_error_gap: Share = None,
    max_selection_gap: Share = None,
    min_robustness: Share = None,
    text: Annotated[Path | None, typer.Option(help="The policy in words; every member can read it.")] = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Show the policy or, with options, add a version of it. Approved tasks keep the version that they have."""
    common = ("home", "password_file", "as_json")
    changes = {name: value for name, value in context.params.items() if name not in common and value is not None}
    auditor = opened(fedledger.Auditor, home, password_file)
    found = auditor.set_policy(**changes) if changes else auditor.policy()
    rows = [
        (
            name.replace("_", "-"),
            found.currency.show(value) if name.endswith(("reward", "fee", "stake", "bond")) else value,
        )
        for name, value in vars(found).items()
        if name not in ("version", "currency")
    ]
    report(as_json, found, f"Policy, version {found.version}:", *table(rows))
