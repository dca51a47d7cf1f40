from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli import members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    All,
    ClientApp,
    Code,
    Device,
    FlowerConfig,
    HomePath,
    Json,
    Loader,
    NamedTask,
    PasswordFile,
    Sheet,
    Task,
    Wait,
    flower_settings,
    group,
)
from fedledger.cli.output import note, report, table, with_flags

app = group("A site that trains on its own rows, which never leave it.")
members.add_with_stake_to(app, lambda: fedledger.Trainer)
Data = Annotated[Path | None, typer.Option(help="This site's table, or what a custom model's load() reads.")]


@app.command()
def tasks(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """List the proposed and running tasks, with their terms and what would leave this machine."""
    offers = opened(fedledger.Trainer, home).tasks()
    lines = [] if offers else ["No task is open to trainers now."]
    for offer in offers:
        rows = {
            "Purpose": offer.purpose,
            "Owner": offer.owner,
            "Model": offer.model,
            "Pay": (
                f"{offer.currency.show(offer.round_reward)} a round, shared by score, "
                f"for {offer.rounds_left} more rounds"
            ),
            "Stake": (
                f"{offer.currency.show(offer.stake)}, lost only for poisoned or malformed updates, after an appeal"
            ),
            "Privacy": offer.privacy,
        }
        leaving = [("" if index else "Leaves here", item) for index, item in enumerate(offer.leaves_this_machine)]
        lines += [f"Task {offer.task} ({offer.phase})", *table([*rows.items(), *leaving])]
    report(as_json, {"tasks": offers}, *lines)


@app.command()
def check(
    data: Data = None,
    sheet: Sheet = None,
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
    found = opened(fedledger.Trainer, home).check(
        task,
        data,
        sheet=sheet,
        code=code,
        loader=loader,
        client_app=client_app,
        flower_config=flower_settings(flower_config),
        device=device,
    )
    verdict = (
        f"{found.rows:,} rows fit task {found.task}." if found.rows else f"The ClientApp trains, for task {found.task}."
    )
    report(as_json, found, *map(with_flags, found.notes), verdict)


@app.command()
def join(
    task: NamedTask,
    data: Data = None,
    sheet: Sheet = None,
    code: Code = None,
    loader: Loader = None,
    client_app: ClientApp = None,
    flower_config: FlowerConfig = None,
    device: Device = "cpu",
    accept_epsilon: Annotated[
        str, typer.Option(metavar="E|none", help="The largest privacy budget to consent to; none is no noise at all.")
    ] = "8",
    keep_back: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of the rows, up to 500, on which to test and not train.")
    ] = 0.2,
    share_results: Annotated[
        bool, typer.Option("--share-results", help="Give the consortium a summary of that test.")
    ] = False,
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Opt in, pay the stake, and commit to the file with a salted hash."""
    found = opened(fedledger.Trainer, home, password_file).join(
        task,
        data,
        sheet=sheet,
        code=code,
        loader=loader,
        client_app=client_app,
        flower_config=flower_settings(flower_config),
        device=device,
        accept_epsilon=accept_epsilon,
        keep_back=keep_back,
        share_results=share_results,
        wait=wait,
    )
    note(*found.notes)
    report(
        as_json,
        found,
        f"Joined task {task} with a stake of {found.currency.show(found.stake)}. Start `fedledger trainer run`.",
    )


@app.command()
def run(
    task: Task = None, every: All = False, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None
) -> None:
    """Train in each round of a task that this site has joined, until it ends."""
    member = opened(fedledger.Trainer, home, password_file)
    members.ended(member.run_all() if members.one_or_all(task, every) else member.run(task))


@app.command()
def evaluate(
    share: Annotated[bool, typer.Option("--share", help="Give the consortium a signed summary, with noise.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Test the certified model on the rows that this site kept back, beside one trained on its rows alone."""
    found = opened(fedledger.Trainer, home, password_file).evaluate(task, share=share)
    both = (found.federated.figures, found.alone.figures) if found.federated and found.alone else ({}, {})
    rows = [[name.replace("_", " "), figure, both[1].get(name, "")] for name, figure in both[0].items()]
    told = "The consortium has a summary." if found.shared else "Nothing of this has left the machine."
    report(as_json, found, found.describe(), *table([["", "federated", "alone"], *rows] if rows else []), told)


@app.command()
def leave(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Leave the task. Once training has started, the stake stays until its end."""
    task = opened(fedledger.Trainer, home, password_file).leave(task)
    report(as_json, {"task": task}, f"Left task {task}; the others no longer wait for this site.")


@app.command()
def prove(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Print the salt with which an auditor can check which file this site committed to."""
    proof = opened(fedledger.Trainer, home, password_file).prove(task)
    command = f"fedledger auditor check-file FILE --task {proof.task} --trainer {proof.trainer} --salt {proof.salt}"
    report(as_json, proof, "Give the auditor the file and this command:", command)


@app.command()
def erase(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Ask every member to unpin this site's updates, once the task has ended, and delete them from the hubs."""
    erasure = opened(fedledger.Trainer, home, password_file).erase(task)
    report(
        as_json,
        erasure,
        f"The request is recorded, and {erasure.unpinned} updates are gone from the hubs. "
        "Members with IPFS nodes of their own honour it with `unpin`.",
        "The scores, the CIDs, the models that the updates shaped, and any exported bundle remain.",
    )
