"""From users' files to a simulation's folder."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fedledger.coordinator.task_file import TaskFile
from fedledger.files import private_directory, replacing, write_private
from fedledger.protocol.errors import BadOption, TooLarge
from fedledger.protocol.spec import Architecture
from fedledger.protocol.task import MAX_TRAINERS, Role
from fedledger.protocol.verdict import LEAST_ROWS_TO_PUNISH
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.sandbox import sandbox_keys
from fedledger.simulation.inputs import Loaded, Tables
from fedledger.simulation.kinds import OWNER_FAULTS, TRAINER_FAULTS, VERIFIER_FAULTS
from fedledger.simulation.plan import Party, Plan, Request, Run
from fedledger.simulation.splitting import Shares
from fedledger.tables.encoding import Dataset
from fedledger.tables.table import Table


def prepare(home: Home, inputs: Tables | Loaded, request: Request, own_files: Sequence[Path] = ()) -> Run:
    """The unfinished run of the same inputs, if there is one; otherwise a new run, with new keys.

    `own_files` are for the honest trainers' own ClientApp.
    """
    sandbox_keys(home)
    files, asked = inputs.files, request.model_dump_json()
    fingerprint = hashlib.sha256(f"{len(files)} {asked} {own_files}".encode() + inputs.fingerprint()).hexdigest()
    root = private_directory(home.path / "simulations")
    numbers = sorted(int(path.name) for path in root.glob("[0-9]*"))
    for run in (Run(home, root / str(number)) for number in reversed(numbers)):
        if not run.file("plan.json").exists():
            shutil.rmtree(run.directory)
        elif not run.file("finished").exists() and run.fingerprint() == fingerprint:
            return run

    cheats = [fault for fault in request.faults if fault in TRAINER_FAULTS]
    if (count := len(cheats) + (request.trainers if len(files) == 1 else len(files))) > MAX_TRAINERS:
        raise TooLarge(f"That makes {count} trainers, and a task seats at most {MAX_TRAINERS}.")
    shares: Shares[Any] = inputs.shares(request)
    task = _task_file(shares, inputs.model(request), request, count)
    notes = list(shares.notes)
    if len(shares.verification) < LEAST_ROWS_TO_PUNISH:
        notes.append(
            f"The auditor's sets have about {len(shares.verification)} rows each: too few to punish on, or to "
            "measure closely."
        )
    if len(shares.sites) < 3:
        notes.append("With fewer than three trainers, each could work out the others' updates from the model.")

    run = Run(home, root / str(max(numbers, default=0) + 1))
    sites = shares.sites + _copied_sites(shares, len(cheats), request.seed)
    parties = _parties(request, list(map(len, sites)), cheats, own_files)
    plan = Plan(fingerprint=fingerprint, request=request, task=task, parties=tuple(parties), notes=tuple(notes))
    vars(run)["plan"] = plan  # its file is written last, as the sign that the folder is complete
    for party in parties:
        development_keys(run.home_of(party))
    trainers = [party for party in parties if party.role == Role.TRAINER]
    for party, site in zip(trainers, sites, strict=True):
        _write(site, run.rows_of(party))
    _write(shares.verification, run.auditor_rows("verification"))
    _write(shares.certification, run.auditor_rows("certification"))
    write_private(run.file("plan.json"), plan.model_dump_json(indent=1))
    return run


def finish(run: Run) -> None:
    """The copies of users' rows have served their purpose."""
    write_private(run.file("finished"), "")
    for path in (*run.directory.glob("*/*.parquet"), *run.directory.glob("*/*.npz")):
        path.unlink()


def _task_file(shares: Shares[Any], model: Architecture, request: Request, trainers: int) -> TaskFile:
    task = TaskFile(
        purpose=request.purpose or f"Predict {shares.schema.label.name}.",
        seed=request.seed,
        rule=request.rule,
        group=shares.group,
        terms=request.offer.model_copy(update={"trainers": trainers}),
        model=model,
        operating_point=request.operating_point,
        data=shares.schema,
    )
    if request.max_group_gap < 1 and not task.group:
        raise BadOption("`max_group_gap` needs `group`, the column whose groups are compared.")
    task.spec()
    return task


def _copied_sites[Part: (Table, Dataset)](shares: Shares[Part], count: int, seed: int) -> list[Part]:
    """A faulty trainer is added, and takes no rows from the honest ones: it gets a sample of theirs."""
    if not count:
        return []
    rows, rng = shares.verification.stack(shares.sites), np.random.default_rng([seed, 1])
    return [rows.take(rng.choice(len(rows), len(rows) // len(shares.sites), replace=False)) for _ in range(count)]


def _parties(request: Request, sizes: list[int], cheats: list[str], own_files: Sequence[Path]) -> list[Party]:
    owners = [fault for fault in request.faults if fault in OWNER_FAULTS]
    dishonest = [fault for fault in request.faults if fault in VERIFIER_FAULTS]
    if len(owners) > 1 or len(dishonest) > request.offer.verifiers:
        raise BadOption(
            f"`faulty` names more parties than there are: one owner and {request.offer.verifiers} verifiers."
        )
    parties = [Party(name="Owner", role=Role.OWNER, folder="owner", fault=next(iter(owners), None))]
    for number, fault in enumerate([None] * (request.offer.verifiers - len(dishonest)) + dishonest, 1):
        parties.append(Party(name=f"Verifier {number}", role=Role.VERIFIER, folder=f"verifier-{number}", fault=fault))
    for number, (rows, fault) in enumerate(zip(sizes, [None] * (len(sizes) - len(cheats)) + cheats, strict=True), 1):
        name = f"{'Trainer' if fault else request.site_name} {number}"
        own_file = own_files[number - 1] if own_files and not fault else None
        parties.append(
            Party(name=name, role=Role.TRAINER, folder=f"trainer-{number}", fault=fault, rows=rows, own_file=own_file)
        )
    return parties


def _write(rows: Table | Dataset, path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        if isinstance(rows, Table):
            rows.to_frame().to_parquet(file, index=False)
        else:
            np.savez(file, features=rows.features, targets=rows.targets)
