import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import fedledger
from fedledger.cli.options import (
    DEFAULT_HOME,
    Categorical,
    Classes,
    ClientApp,
    Code,
    Drop,
    Epsilon,
    Family,
    FlowerConfig,
    Group,
    HomePath,
    Json,
    Merge,
    Missing,
    Numeric,
    Regression,
    Sensitivity,
    Sheet,
    Threshold,
    Unpaid,
    flower_settings,
    merges,
)
from fedledger.cli.output import evaluation_lines, report, show_notice, site_lines, table
from fedledger.protocol.units import WHOLE, in_ether


def simulate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="One table to split, or one for each trainer.")
    ],
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    family: Family = "mlp",
    regression: Regression = False,
    drop: Drop = None,
    merge: Merge = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    missing: Missing = None,
    sheet: Sheet = None,
    code: Code = None,
    classes: Classes = 0,
    client_app: ClientApp = None,
    flower_config: FlowerConfig = None,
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
        list[str] | None,
        typer.Option(metavar="KIND:COUNT", help=f"One of {', '.join(fedledger.FAULTS)}. May be repeated."),
    ] = None,
    group: Group = None,
    epsilon: Epsilon = "8",
    unpaid: Unpaid = False,
    threshold: Threshold = None,
    sensitivity: Sensitivity = None,
    seed: int = 0,
    hidden: Annotated[
        list[int] | None, typer.Option(show_default="32", help="An MLP layer's width. May be repeated.")
    ] = None,
    rule: Annotated[
        int | None, typer.Option(show_default="the current one", help="The scoring rule's version.")
    ] = None,
    min_quality: Annotated[float, typer.Option(help="The least balanced accuracy or R² to certify.")] = 0,
    min_robustness: Annotated[float, typer.Option(help="The same, under attack.")] = 0,
    max_group_gap: Annotated[float, typer.Option(help="The largest gap between groups to certify.")] = 1,
    phase_seconds: Annotated[int | None, typer.Option(show_default="600, or 6 with an absent party")] = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Also train without governance, to compare.")] = False,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Run a task's whole life on this machine, each party in its own process. The same command resumes it."""
    run = fedledger.simulate(
        files, label, model=family, regression=regression, drop=drop, merge=merges(merge), trainers=trainers,
        split=split, verifiers=verifiers, rounds=rounds, test=test, faulty=faulty, group=group, epsilon=epsilon,
        unpaid=unpaid, seed=seed, hidden=hidden, rule=rule, min_quality=min_quality,
        min_robustness=min_robustness, threshold=threshold, sensitivity=sensitivity,
        max_group_gap=max_group_gap, phase_seconds=phase_seconds, baselines=baselines, home=home,
        on_progress=show_notice, categorical=categorical, numeric=numeric, missing=missing, sheet=sheet,
        code=code, classes=classes, client_app=client_app, flower_config=flower_settings(flower_config),
    )  # fmt: skip
    report(as_json, _payload(run), *_lines(run), "", *_next_steps(home, run, files[0]))


def demo(
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0, home: HomePath = DEFAULT_HOME, as_json: Json = False
) -> None:
    """Four clinics and a poisoner train on scikit-learn's breast cancer table, and the model decides on the chain."""
    run, sample = fedledger.demo(home, seed=seed, on_progress=show_notice), home / "demo-patients.csv"
    asked = f"Asked on the chain about the first patient of {sample}, it answers: {run.prediction}."
    payload = _payload(run) | {"prediction": run.prediction}
    report(as_json, payload, *_lines(run), asked, "", *_next_steps(home, run, sample))


def _payload(run: fedledger.Simulation) -> dict[str, Any]:
    found, metrics = run.metrics.evaluation, dict[str, Any]()
    if found:
        metrics = {name: figure.value for name, figure in found.figures.items()}
        metrics |= {"intervals": {name: [figure.low, figure.high] for name, figure in found.figures.items()}}
        metrics |= found.model_dump(
            include={
                "rows",
                "robustness",
                "groups",
                "suppressed_groups",
                "group_gap",
                "gaps",
                "threshold",
                "roc",
                "calibration",
            }
        )
    return {name: value for name, value in vars(run).items() if name not in ("_model", "prediction")} | {
        "metrics": metrics
    }


def _lines(run: fedledger.Simulation) -> list[str]:
    def cell(score: int | None, reason: str | None) -> str:
        return "-" if score is None else f"{score / WHOLE:.0%}" if reason == "accepted" else str(reason)

    privacy = (
        f"Each trainer added noise for differential privacy, at ε = {run.epsilon or 0:g}."
        if run.epsilon
        else "No noise was added."
    )
    scores = [[record.round, *map(cell, record.scores, record.reasons, strict=True)] for record in run.rounds]
    money = [
        [
            party.name,
            in_ether(party.reward),
            in_ether(party.slashed),
            party.standing,
            fedledger.FAULTS.get(party.fault or "", ""),
        ]
        for party in (*run.trainers, *run.verifiers, *([run.owner] if run.owner.fault else []))
    ]
    lines = ["", privacy, "Each update's share of the round's pay:"]
    lines += table([["round", *(trainer.name for trainer in run.trainers)], *scores])
    lines += ["", *table([["", "paid", "slashed", "standing", ""], *money]), ""]
    if found := run.metrics.evaluation:
        lines += evaluation_lines(found)
        if run.baselines:
            name = "R²" if "r2" in found.figures else "balanced accuracy"
            compared = {"fedledger": found.quality.value, **run.baselines}
            lines += [
                "",
                f"The {name} of each way to train, on those rows:",
                *table((way, f"{value:.3f}") for way, value in compared.items()),
            ]
    if any(site.rows or site.app_metrics for site in run.sites):
        lines += ["", "Each trainer's own result, on rows that it kept back:", *site_lines(run.sites)]
    ending = f"certified, and decides at {run.contract}." if run.contract else f"not published. {run.reason}"
    return [*lines, "", f"The model of task {run.task} is {ending}"]


def _next_steps(home: Path, run: fedledger.Simulation, rows: Path) -> list[str]:
    where = "" if home == DEFAULT_HOME else f" --home {shlex.quote(str(home))}"
    commands = [f"predict {shlex.quote(str(rows))} --explain"] if run.contract else []
    return [
        "Try next:",
        *(f"  fedledger {command}{where}" for command in (*commands, "auditor audit", "auditor dashboard")),
    ]
