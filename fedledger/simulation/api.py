"""`fedledger.simulate` and `fedledger.demo`.

Nothing heavy is imported here before the launcher has started, so that its imports and ours overlap.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedledger.arguments import (
    Codes,
    Merges,
    Names,
    PathLike,
    absolute,
    as_budget,
    as_codes,
    as_merges,
    as_names,
    home_path,
)
from fedledger.progress import OnProgress, notify, reporting_to
from fedledger.protocol.errors import BadOption
from fedledger.protocol.task import AMOUNTS, DEFAULT_EPSILON, MAX_TRAINERS
from fedledger.simulation.kinds import FAULTS, MISSES_DEADLINES
from fedledger.simulation.launching import start_launcher

if TYPE_CHECKING:
    from fedledger.simulation.inputs import Loaded, Tables
    from fedledger.simulation.outcome import Simulation
    from fedledger.tables.reading import Rows

_PHASE_SECONDS = 600
_SHORT_PHASE_SECONDS = 6  # where a party is told to miss its deadlines


def simulate(
    data: "Rows | Sequence[Rows]",
    label: str | None = None,
    *,
    model: str = "mlp",
    regression: bool = False,
    drop: Names | None = None,
    merge: Merges | None = None,
    categorical: Names | None = None,
    numeric: Names | None = None,
    missing: Codes | None = None,
    sheet: str | None = None,
    code: PathLike | None = None,
    classes: int = 0,
    client_app: str | None = None,
    flower_config: Mapping[str, bool | int | float | str] | None = None,
    trainers: int | None = None,
    split: str = "iid",
    verifiers: int = 3,
    rounds: int = 20,
    test: "Rows | None" = None,
    faulty: Names | Mapping[str, int] | None = None,
    group: str | None = None,
    epsilon: float | str | None = DEFAULT_EPSILON,
    unpaid: bool = False,
    threshold: float | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    hidden: Sequence[int] | None = None,
    rule: int | None = None,
    min_quality: float = 0,
    min_robustness: float = 0,
    max_group_gap: float = 1,
    phase_seconds: int | None = None,
    baselines: bool = False,
    home: PathLike | None = None,
    on_progress: OnProgress | None = None,
) -> "Simulation":
    """Runs a task's whole life on this machine, each party in its own process. The same call resumes it.

    Args:
        data: One DataFrame or path, to split among the trainers; or a list, with one for each trainer.
        label: The column to predict.
        model: The family: "linear", "additive", "mlp" or "svm".
        regression: Whether to predict a number, and not a class.
        drop: Columns to leave out.
        merge: For a class, the label's values that count as it, such as {"disease": [1, 2, 3, 4]}.
        categorical: Columns to read as categories, such as codes that are written as numbers.
        numeric: Columns to read as numbers, whatever was guessed.
        missing: Codes for no value, each as "999" or "COLUMN=999"; or as {"COLUMN": [999]}.
        sheet: Which sheet of a workbook. By default the one that has the label.
        code: In place of `label`, the file that defines a custom model. `data` and `test` then go to its load().
        classes: How many classes a custom model tells apart.
        client_app: The honest trainers' own Flower ClientApp, as "module:name". Each gets its file as data-path.
        flower_config: Values for that app's run and node config.
        trainers: Among how many one table is split. By default 4.
        split: "iid", or "dirichlet:ALPHA". A small ALPHA skews the sites' labels.
        verifiers: How many score each round.
        rounds: How many rounds to train.
        test: The auditor's rows. By default they are set aside from `data`.
        faulty: Faulty parties to add, as {"flip": 2} or ["flip:2"]. `fedledger.FAULTS` lists the kinds.
        group: The column across whose groups the auditor compares quality.
        epsilon: Each trainer's privacy budget. None, or "none", adds no noise, to which the trainers then consent.
        unpaid: Whether to have no rewards and no stakes.
        threshold: Of two classes, answer with the second above this probability.
        sensitivity: Or so that it finds this share of that class in the verification set.
        seed: It fixes the split, the initial model and the noise.
        hidden: The widths of an MLP's layers. By default one of 32.
        rule: The version of the scoring rule. By default the current one.
        min_quality: The least balanced accuracy or R² to certify.
        min_robustness: The same, under attack.
        max_group_gap: The largest gap between groups to certify.
        phase_seconds: The deadline of each phase. By default 600, or 6 with an absent party.
        baselines: Whether also to train without governance, to compare.
        home: The folder for the chain, IPFS and the parties. By default FEDLEDGER_HOME, or else ~/.fedledger.
        on_progress: Is called with a `Notice` for each note on the data, and after each round.
    """
    sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not sources:
        raise BadOption("There is no table to train on.")
    if len(sources) > 1 and (trainers not in (None, len(sources)) or split != "iid"):
        raise BadOption(f"{len(sources)} tables are one trainer each, so `trainers` and `split` do not apply.")
    if bool(code) == (label is not None) or (code and bool(classes) == regression):
        raise BadOption("Give `label`; or, for a custom model, `code` with `classes` or `regression`.")
    budget, given = as_budget(epsilon), [*sources, *([] if test is None else [test])]
    if (code or client_app) and not all(isinstance(source, str | Path) for source in given):
        raise BadOption("A custom model's load() and a ClientApp read files, so give paths.")
    if client_app and (budget or test is None or len(sources) < 2):
        raise BadOption(
            "Your own ClientApp adds no noise and reads whole files. So `client_app` needs `epsilon` none, "
            "a file for each trainer, and `test`."
        )
    faults = _faults(faulty)
    phase_seconds = phase_seconds or (_SHORT_PHASE_SECONDS if MISSES_DEADLINES & set(faults) else _PHASE_SECONDS)
    choices = {
        "label": str(label), "regression": regression, "drop": as_names(drop), "merge": as_merges(merge),
        "categorical": as_names(categorical), "numeric": as_names(numeric), "missing": as_codes(missing),
        "group": group,
    }  # fmt: skip
    request = {
        "choices": choices, "family": model, "trainers": trainers, "alpha": _alpha(split),
        "operating_point": {"threshold": threshold, "sensitivity": sensitivity},
        "hidden": hidden, "rule": rule, "classes": classes,
        "node": {"code": absolute(code), "client_app": client_app, "flower_config": dict(flower_config or {}),
                 "client_directory": Path.cwd() if client_app else None},
        "offer": {"rounds": rounds, "verifiers": verifiers, "epsilon": budget, "phase_seconds": phase_seconds,
                  "wait_seconds": phase_seconds} | dict.fromkeys(AMOUNTS if unpaid else (), 0),
        "faults": faults, "seed": seed, "baselines": baselines,
        "min_quality": min_quality, "min_robustness": min_robustness, "max_group_gap": max_group_gap,
    }  # fmt: skip

    def read() -> "Tables | Loaded":
        from fedledger.simulation.inputs import Loaded, Tables
        from fedledger.tables.reading import as_table

        if code:
            return Loaded(Path(code), classes, list(map(Path, sources)), None if test is None else Path(str(test)))
        tables = [
            as_table(source, sheet, [str(label)], f"DataFrame {number}") for number, source in enumerate(sources, 1)
        ]
        return Tables(tables, None if test is None else as_table(test, sheet, [str(label)], "the test DataFrame"))

    with reporting_to(on_progress):
        asked = {name: value for name, value in request.items() if value is not None}
        return _perform(home_path(home), read, asked, own_files=[Path(s).absolute() for s in sources if client_app])


def demo(home: PathLike | None = None, *, seed: int = 0, on_progress: OnProgress | None = None) -> "Simulation":
    """Four clinics with unlike patients, and a poisoner, train on scikit-learn's breast cancer table.

    Args:
        home: As for `simulate`. A few patients to try the model on are written there, as demo-patients.csv.
        seed: It fixes which patients each clinic has, and the noise.
        on_progress: Is called with a `Notice` after each round.
    """
    folder = home_path(home)
    request = {
        "choices": {"label": "diagnosis"}, "faults": ["flip5"], "offer": {"rounds": 10}, "baselines": True,
        "site_name": "Clinic", "family": "linear", "seed": seed,
        "purpose": "Tell malignant from benign breast masses, from measurements of their cell nuclei.",
    }  # fmt: skip

    def read() -> "Tables":
        from fedledger.simulation.demo_data import breast_cancer, clinics
        from fedledger.simulation.inputs import Tables
        from fedledger.tables.reading import as_table

        frame = breast_cancer()
        frame.iloc[::100].to_csv(folder / "demo-patients.csv", index=False)
        return Tables([as_table(rows, name=f"Clinic {n}") for n, rows in enumerate(clinics(frame, seed), 1)], None)

    with reporting_to(on_progress):
        notify("Clinics 1 and 2 screen, and seldom see a malignant mass. Clinics 3 and 4 see little else.")
        notify("A fifth trainer flips its labels. There are also three verifiers, an owner and an auditor.")
        # The notes on the data would only say that the clinics differ.
        return _perform(folder, read, request, folder / "demo-patients.csv", tells_notes=False)


def _perform(
    folder: Path,
    read: "Callable[[], Tables | Loaded]",
    request: dict[str, Any],
    to_ask: Path | None = None,
    own_files: Sequence[Path] = (),
    tells_notes: bool = True,
) -> "Simulation":
    with start_launcher(folder) as launcher:
        from fedledger.protocol.records import parse
        from fedledger.runtime.home import Home
        from fedledger.sandbox import sandbox
        from fedledger.simulation import preparing
        from fedledger.simulation.outcome import outcome_of
        from fedledger.simulation.plan import Request
        from fedledger.simulation.watching import watch

        wanted = parse(Request, request, "An option", BadOption)
        run = preparing.prepare(Home(folder), read(), wanted, own_files)
        for note in run.plan.notes if tells_notes else ():
            notify(note, warning=True)
        notify("Starting the chain, IPFS and the parties.")
        with sandbox(run.home) as (connection, _):
            outcome = outcome_of(run, *watch(run, launcher, connection), to_ask)
        preparing.finish(run)
    return outcome


def _faults(given: Names | Mapping[str, int] | None) -> list[str]:
    items = [f"{kind}:{count}" for kind, count in given.items()] if isinstance(given, Mapping) else as_names(given)
    faults = []
    for item in items:
        kind, _, count = item.partition(":")
        if kind not in FAULTS or not re.fullmatch(r"\d{0,3}", count, re.ASCII) or int(count or 1) > MAX_TRAINERS:
            raise BadOption(f"`faulty` takes KIND:COUNT, and got {item!r}. The kinds are {', '.join(FAULTS)}.")
        faults += [kind] * int(count or 1)
    return faults


def _alpha(split: str) -> str | None:
    if split != "iid" and not split.startswith("dirichlet:"):
        raise BadOption(f"`split` takes iid or dirichlet:ALPHA, and got {split!r}.")
    return None if split == "iid" else split.partition(":")[2]
