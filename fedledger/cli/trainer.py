import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fedledger.cli import members
from fedledger.cli.options import (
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
    absolute,
    group,
)
from fedledger.cli.output import note, report, table
from fedledger.protocol.task import Phase, Role, in_ether

if TYPE_CHECKING:
    from fedledger.runtime.home import NodeConfig

app = group("A site that trains on its own rows, which never leave it.")
members.add_to(app, Role.TRAINER)

Data = Annotated[Path | None, typer.Option(help="This site's table, or what a custom model's load() reads.")]
ClientApp = Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="Train with your own Flower ClientApp.")]
FlowerConfig = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="For your ClientApp's run and node config.")
]


@app.command()
def tasks(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """List the proposed and running tasks, with their terms and what would leave this machine."""
    from fedledger.cli.access import connected
    from fedledger.trainer.offers import open_offers

    with connected(home) as connection:
        offers = open_offers(connection)
    lines = [] if offers else ["No task is open to trainers now."]
    for offer in offers:
        rows = {
            "Purpose": offer.purpose,
            "Owner": offer.owner,
            "Model": offer.model,
            "Pay": f"{in_ether(offer.round_reward)} a round, shared by score, for {offer.rounds_left} more rounds",
            "Stake": f"{in_ether(offer.stake)}, lost only for poisoned or malformed updates, after an appeal",
            "Privacy": offer.privacy,
        }
        leaving = [("" if index else "Leaves here", item) for index, item in enumerate(offer.leaves_this_machine)]
        lines += [f"Task {offer.task} ({offer.phase})", *table([*rows.items(), *leaving])]
    report(as_json, {"tasks": offers}, *lines)


@app.command()
def check(
    data: Data = None,
    code: Code = None,
    loader: Loader = None,
    client_app: ClientApp = None,
    flower_config: FlowerConfig = None,
    device: Device = "cpu",
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Try this site's file against a task, before any stake is paid. Nothing is sent."""
    from fedledger.cli.access import reading
    from fedledger.trainer import joining

    with reading(home, task) as view:
        site = joining.check(view, _local(data, code, loader, client_app, flower_config, device))
    rows = len(site.rows) if site.rows else None
    verdict = f"{rows:,} rows fit task {view.id}." if rows else f"The ClientApp loads, for task {view.id}."
    report(as_json, {"task": view.id, "rows": rows, "notes": site.notes}, *site.notes, verdict)


@app.command()
def join(
    task: NamedTask,
    data: Data = None,
    code: Code = None,
    loader: Loader = None,
    client_app: ClientApp = None,
    flower_config: FlowerConfig = None,
    device: Device = "cpu",
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Opt in, pay the stake, and commit to the file with a salted hash."""
    from fedledger.cli.access import acting
    from fedledger.trainer import joining

    with acting(home, password_file, task, Phase.ENROLLING if wait else None) as (view, keys):
        site = joining.join(view, keys, _local(data, code, loader, client_app, flower_config, device))
        stake = view.summary.terms.trainer_stake
    note(*site.notes)
    joined = f"Joined task {task} with a stake of {in_ether(stake)}. Start `fedledger trainer run`."
    report(as_json, {"task": task, "stake": stake, "notes": site.notes}, joined)


@app.command()
def run(task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Train in each round of a task that this site has joined, until it ends."""
    from fedledger.trainer.loop import TrainerLoop

    members.take_part(TrainerLoop, task, home, password_file)


@app.command()
def leave(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Leave from the next round on. The stake comes back when the task ends."""
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "optOut", view.id)
    report(as_json, {"task": view.id}, f"Left task {view.id}, from its next round on.")


@app.command()
def prove(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Print the salt with which an auditor can check which file this site committed to."""
    from fedledger.cli.access import acting
    from fedledger.trainer.joining import data_salt

    with acting(home, password_file, task) as (view, keys):
        view.seat_of(keys.address, Role.TRAINER)
        salt = data_salt(view, keys).hex()
    command = f"fedledger auditor check-file FILE --task {view.id} --trainer {keys.address} --salt {salt}"
    report(
        as_json,
        {"task": view.id, "trainer": keys.address, "salt": salt},
        "Give the auditor the file and this command:",
        command,
    )


@app.command()
def erase(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Ask every member to unpin this site's updates, once the task has ended, and delete them here."""
    from fedledger.cli.access import acting
    from fedledger.runtime.membership import honour_erasures

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "requestErasure", view.id)
        view.refresh()
        count = honour_erasures(view)
    report(
        as_json,
        {"task": view.id, "unpinned": count},
        f"The request is recorded, and this node no longer holds {count} updates. "
        "Other members honour it with `unpin`.",
        "The scores, the CIDs, the models that the updates shaped, and any exported bundle remain.",
    )


def _local(
    data: Path | None,
    code: Path | None,
    loader: Path | None,
    client_app: str | None,
    config: list[str] | None,
    device: str,
) -> "NodeConfig":
    from fedledger.protocol.spec import parse
    from fedledger.runtime.home import NodeConfig

    settings = {key: _value(text) for key, _, text in (item.partition("=") for item in config or ())}
    paths = {
        "data": absolute(data),
        "code": absolute(code),
        "loader": absolute(loader),
        "client_directory": Path.cwd() if client_app else None,
    }
    return parse(
        NodeConfig, {**paths, "client_app": client_app, "flower_config": settings, "device": device}, "--flower-config"
    )


def _value(text: str) -> Any:
    """As in Flower's own configuration: a TOML value, or else the text."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    return text
