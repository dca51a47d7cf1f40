"""The auditor's commands that govern: the consortium, its members, and each task's course."""

import dataclasses
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from fedledger.commands import members
from fedledger.commands.options import (
    DEFAULT_HOME,
    Code,
    Device,
    HomePath,
    Json,
    Loader,
    NamedTask,
    PasswordFile,
    Task,
    Wait,
    Why,
    absolute,
    address,
    group,
)
from fedledger.commands.output import note, report, table
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import ETHER, NO_CID, WHOLE, ModelStatus, Phase, Role

app = group("Sets the policy, admits, approves, replays and certifies.")
members.add_to(app, Role.AUDITOR)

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
    from fedledger.commands.access import unlock
    from fedledger.files import write_private
    from fedledger.network.embedded import Options, embedded_network
    from fedledger.party.home import Home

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
    from fedledger.commands.access import connected, unlock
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
    from fedledger.commands.access import connected, signing
    from fedledger.party.membership import participants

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
    from fedledger.commands.access import signing

    with signing(home, password_file) as (connection, keys):
        connection.ledger.consortium.send(keys.account, "setAuditor", address(account), not remove)
    report(
        as_json,
        {"address": account, "auditor": not remove},
        f"{account} is {'no longer' if remove else 'now'} an auditor.",
    )


@app.command()
def approve(
    task: NamedTask,
    data: Annotated[Path, typer.Option(help="The auditor's own labelled rows, split into its two sets.")],
    certification_data: Annotated[
        Path | None, typer.Option(help="The certification set; --data is then all for verifiers.")
    ] = None,
    verifier: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", show_default="all admitted, if that many are needed")
    ] = None,
    code: Code = None,
    loader: Loader = None,
    device: Device = "cpu",
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Approve a proposed task, and appoint its verifiers."""
    from fedledger.auditor import approval
    from fedledger.commands.access import acting
    from fedledger.party.home import Local

    local = Local(code=absolute(code), loader=absolute(loader), device=device)
    with acting(home, password_file, task, Phase.PROPOSED if wait else None) as (view, keys):
        notes = approval.approve(
            view, keys, [address(text) for text in verifier or ()], data, certification_data, local
        )
    note(*notes)
    report(
        as_json,
        {"task": task, "notes": notes},
        f"Approved task {task}. Start `fedledger auditor run`, which keeps the evidence.",
    )


@app.command()
def reject(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """End a task without a certificate, before training or at its review. Unspent money goes back."""
    from fedledger.commands.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "reject", task, reason, NO_CID)
    report(as_json, {"task": task}, f"Rejected task {task}.")


@app.command()
def halt(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop training, and bring the task to review with the model that stands."""
    from fedledger.commands.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "halt", task, reason)
    report(as_json, {"task": task}, f"Halted task {task}; it is under review.")


@app.command()
def run(
    decide: Annotated[bool, typer.Option("--decide", help="Also rule on appeals, and certify or reject.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
) -> None:
    """Pin every blob and follow the model's quality, until training ends."""
    from fedledger.auditor.overseer import Decider, Overseer

    members.take_part(Decider if decide else Overseer, task, home, password_file)


@app.command()
def sanction(
    account: Annotated[str, typer.Argument(metavar="ADDRESS")],
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Punish a member during the review, for instance for a backdoor. It may appeal."""
    from fedledger.commands.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "sanction", task, address(account), reason)
    report(as_json, {"task": task, "address": account}, f"Sanctioned {account} in task {task}.")


@app.command()
def rule(
    account: Annotated[str | None, typer.Argument(metavar="[ADDRESS]", show_default="every open case")] = None,
    guilty: Annotated[
        bool | None,
        typer.Option(
            "--guilty/--clear", show_default="the replay decides", help="Decide a sanction that no replay can."
        ),
    ] = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Decide appeals by replay, and close cases that have run out of time."""
    from fedledger.auditor import cases
    from fedledger.commands.access import acting

    only = address(account) if account else None
    if guilty is not None and not only:
        raise BadInput("--guilty and --clear need the address of one member.")
    with acting(home, password_file, task) as (view, keys):
        rulings = (
            cases.decree(view, keys, only, guilty) if only and guilty is not None else cases.settle(view, keys, only)
        )
    lines = [
        f"{who} is {'slashed' if ruling.guilty else 'cleared'}. {ruling.reason}" for who, ruling in rulings.items()
    ]
    report(as_json, {"task": view.id, "rulings": rulings}, *(lines or [f"No case in task {view.id} awaits a ruling."]))


@app.command()
def suspend(
    reason: Annotated[str, typer.Option(help="Recorded on the chain, for a model.")] = "",
    participant: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Keep this participant out of further tasks instead.")
    ] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Undo a suspension.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop a published model from answering, for now."""
    from fedledger.commands.access import signing

    if not participant:
        return _set_status(
            ModelStatus.ACTIVE if lift else ModelStatus.SUSPENDED, reason, task, home, password_file, as_json
        )
    with signing(home, password_file) as (connection, keys):
        connection.ledger.consortium.send(keys.account, "setAdmitted", address(participant), lift)
    report(
        as_json, {"address": participant, "admitted": lift}, f"{participant} is {'admitted' if lift else 'suspended'}."
    )


@app.command()
def revoke(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop a published model from answering, for good."""
    _set_status(ModelStatus.REVOKED, reason, task, home, password_file, as_json)


@app.command()
def supersede(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Make the contract of the model from which a task started name that task's model as its successor."""
    from fedledger.commands.access import acting
    from fedledger.party.blobs import TaskBlobs

    with acting(home, password_file, task) as (view, keys):
        if not (earlier := TaskBlobs.of(view).spec.predecessor):
            raise BadInput(f"Task {view.id} started from no other task's model.")
        view.connection.ledger.registry.send(keys.account, "nameSuccessor", earlier, view.id)
    report(
        as_json,
        {"task": earlier, "successor": view.id},
        f"The contract of task {earlier} now names that of task {view.id}.",
    )


def _set_status(
    status: ModelStatus, reason: str, task: int | None, home: Path, password_file: Path | None, as_json: bool
) -> None:
    from fedledger.commands.access import acting

    if not reason.strip():
        raise BadInput("Say why with --reason; it is recorded on the chain.")
    with acting(home, password_file, task) as (view, keys):
        view.connection.ledger.registry.send(keys.account, "setStatus", view.id, status, reason)
    report(as_json, {"task": view.id, "status": status.words}, f"The model of task {view.id} is {status.words}.")
