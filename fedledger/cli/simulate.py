import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fedledger.cli.options import DEFAULT_HOME, Drop, Family, Group, HomePath, Json, Merge, Regression, merges
from fedledger.cli.output import evaluation_lines, note, report, table
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import MAX_TRAINERS, WHOLE, in_ether
from fedledger.simulation.kinds import FAULTS, MISSES_DEADLINES

if TYPE_CHECKING:
    from fedledger.protocol.history import Round
    from fedledger.runtime.view import TaskView
    from fedledger.simulation.outcome import Outcome
    from fedledger.tables.table import Table

_SHORT_PHASE = 6  # seconds, where a party is told to miss its deadlines


def simulate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="One table to split, or one for each trainer.")
    ],
    label: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    family: Family = "mlp",
    regression: Regression = False,
    drop: Drop = None,
    merge: Merge = None,
    trainers: Annotated[int | None, typer.Option(show_default="4", help="Among how many one file is split.")] = None,
    split: Annotated[
        str, typer.Option(metavar="iid|dirichlet:ALPHA", help="A small ALPHA skews the sites' labels.")
    ] = "iid",
    verifiers: int = 3,
    rounds: int = 20,
    test: Annotated[
        Path | None, typer.Option(show_default="set aside from the files", help="The auditor's rows.")
    ] = None,
    faulty: Annotated[
        list[str] | None, typer.Option(metavar="KIND:COUNT", help=f"One of {', '.join(FAULTS)}. May be repeated.")
    ] = None,
    group: Group = None,
    epsilon: Annotated[
        float | None, typer.Option(min=0.001, help="Train with differential privacy, at this budget.")
    ] = None,
    seed: int = 0,
    hidden: Annotated[
        list[int] | None, typer.Option(show_default="32", help="An MLP layer's width. May be repeated.")
    ] = None,
    min_quality: Annotated[float, typer.Option(help="The least balanced accuracy or R² to certify.")] = 0,
    min_robustness: Annotated[float, typer.Option(help="The same, under attack.")] = 0,
    max_group_gap: Annotated[float, typer.Option(help="The largest gap between groups to certify.")] = 1,
    phase_seconds: Annotated[
        int | None, typer.Option(show_default=f"600, or {_SHORT_PHASE} with an absent party")
    ] = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Also train without governance, to compare.")] = False,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Run a task's whole life on this machine, each party in its own process. The same command resumes it."""
    if len(files) > 1 and (trainers not in (None, len(files)) or split != "iid"):
        raise BadInput(f"{len(files)} files are one trainer each, so --trainers and --split do not apply.")
    faults = _faults(faulty or [])
    phase_seconds = phase_seconds or (_SHORT_PHASE if MISSES_DEADLINES & set(faults) else 600)
    request = {
        "label": label, "family": family, "regression": regression, "drop": drop or (), "merge": merges(merge),
        "trainers": 4 if trainers is None else trainers, "alpha": _alpha(split), "hidden": hidden or (),
        "offer": {"rounds": rounds, "verifiers": verifiers, "epsilon": epsilon or 0, "phase_seconds": phase_seconds},
        "faults": faults, "group": group, "seed": seed, "baselines": baselines,
        "min_quality": min_quality, "min_robustness": min_robustness, "max_group_gap": max_group_gap,
    }  # fmt: skip

    def read() -> "tuple[list[Table], Table | None]":
        from fedledger.tables.reading import read_table

        return [read_table(path) for path in files], read_table(test) if test else None

    outcome, _ = _perform(home, read, request, lambda view: None)
    report(as_json, _payload(outcome), *_lines(outcome), "", *_next_steps(home, outcome, files[0]))


def demo(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Four clinics and a poisoner train on scikit-learn's breast cancer table, and the model decides on the chain."""
    sample = home / "demo-patients.csv"
    request = {
        "label": "diagnosis", "faults": ["flip"], "offer": {"rounds": 10}, "baselines": True, "site_name": "Clinic",
        "purpose": "Tell malignant from benign breast masses, from measurements of their cell nuclei.",
    }  # fmt: skip

    def read() -> "tuple[list[Table], None]":
        from fedledger.simulation.demo_data import breast_cancer
        from fedledger.tables.reading import from_frame

        frame = breast_cancer()
        frame.iloc[::100].to_csv(sample, index=False)
        return [from_frame(frame, "the breast cancer table")], None

    def predict(view: "TaskView") -> str:
        from fedledger.predicting.model import Predictor
        from fedledger.tables.reading import read_table

        return str(Predictor(view).answer(read_table(sample), on_chain=True).predictions[0])

    note("Four clinics, one more trainer with flipped labels, three verifiers, an owner and an auditor.")
    outcome, answer = _perform(home, read, request, predict)
    asked = f"Asked on the chain about the first patient of {sample}, it answers: {answer}."
    report(
        as_json,
        _payload(outcome) | {"prediction": answer},
        *_lines(outcome),
        asked,
        "",
        *_next_steps(home, outcome, sample),
    )


def _perform(
    home: Path,
    read: "Callable[[], tuple[Sequence[Table], Table | None]]",
    request: dict[str, Any],
    ask: "Callable[[TaskView], str | None]",
) -> "tuple[Outcome, str | None]":
    from fedledger.simulation.launching import start_launcher

    with start_launcher(home) as launcher:
        from fedledger.protocol.spec import parse
        from fedledger.runtime.home import Home
        from fedledger.sandbox import sandbox
        from fedledger.simulation import preparing
        from fedledger.simulation.outcome import outcome_of
        from fedledger.simulation.plan import Request
        from fedledger.simulation.watching import direct

        wanted = parse(Request, request, "An option")
        run = preparing.stage(Home(home), *read(), wanted)
        note(*run.plan.notes, "Starting the chain, IPFS and the parties.")

        def on_round(record: "Round") -> None:
            scored = sum(1 for entry in record.entries().values() if entry.score)
            note(f"Round {record.number} of {wanted.offer.rounds}: {scored} of {len(record.updates)} updates used.")

        with sandbox(Home(home)) as (connection, _):
            view, seconds = direct(run, launcher, connection, on_round)
            outcome = outcome_of(run, view, seconds)
            answer = ask(view) if outcome.contract else None
        preparing.finish(run)
    return outcome, answer


def _faults(given: list[str]) -> list[str]:
    faults = []
    for item in given:
        kind, _, count = item.partition(":")
        if kind not in FAULTS or not re.fullmatch(r"\d{0,3}", count, re.ASCII) or int(count or 1) > MAX_TRAINERS:
            raise BadInput(f"--faulty takes KIND:COUNT, and got {item!r}. The kinds are {', '.join(FAULTS)}.")
        faults += [kind] * int(count or 1)
    return faults


def _alpha(split: str) -> str | None:
    if split != "iid" and not split.startswith("dirichlet:"):
        raise BadInput(f"--split takes iid or dirichlet:ALPHA, and got {split!r}.")
    return None if split == "iid" else split.partition(":")[2]


def _payload(outcome: "Outcome") -> dict[str, Any]:
    found, metrics = outcome.evaluation, dict[str, Any]()
    if found:
        metrics = {name: figure.value for name, figure in found.figures.items()}
        metrics |= {"intervals": {name: [figure.low, figure.high] for name, figure in found.figures.items()}}
        metrics |= found.model_dump(include={"rows", "robustness", "groups", "suppressed_groups", "group_gap"})
    return {name: value for name, value in vars(outcome).items() if name != "evaluation"} | {"metrics": metrics}


def _lines(outcome: "Outcome") -> list[str]:
    def cell(score: int | None, reason: str | None) -> str:
        return "-" if score is None else f"{score / WHOLE:.0%}" if reason == "accepted" else str(reason)

    scores = [[record.round, *map(cell, record.scores, record.reasons)] for record in outcome.rounds]
    money = [
        [party.name, in_ether(party.reward), in_ether(party.slashed), party.standing, FAULTS.get(party.fault or "", "")]
        for party in (*outcome.trainers, *outcome.verifiers, *([outcome.owner] if outcome.owner.fault else []))
    ]
    lines = ["", "Each update's share of the new model, and of the round's pay:"]
    lines += table([["round", *(trainer.name for trainer in outcome.trainers)], *scores])
    lines += ["", *table([["", "paid", "slashed", "standing", ""], *money]), ""]
    if found := outcome.evaluation:
        lines += evaluation_lines(found)
        if outcome.baselines:
            name = "accuracy" if "accuracy" in found.figures else "r2"
            compared = {"fedledger": found.figures[name].value, **outcome.baselines}
            lines += [
                "",
                f"The {name} of each way to train, on those rows:",
                *table((way, f"{value:.3f}") for way, value in compared.items()),
            ]
    ending = (
        f"certified, and decides at {outcome.contract}." if outcome.contract else f"not published. {outcome.reason}"
    )
    return [*lines, "", f"The model of task {outcome.task} is {ending}"]


def _next_steps(home: Path, outcome: "Outcome", rows: Path) -> list[str]:
    where = "" if home == DEFAULT_HOME else f" --home {shlex.quote(str(home))}"
    commands = [f"predict {shlex.quote(str(rows))} --explain"] if outcome.contract else []
    return [
        "Try next:",
        *(f"  fedledger {command}{where}" for command in (*commands, "auditor audit", "auditor dashboard")),
    ]
