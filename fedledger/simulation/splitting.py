"""Shares rows out among the auditor and the trainers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable, TooLarge
from fedledger.protocol.schema import Label, Schema
from fedledger.simulation.agreement import compare_labels, compare_sites
from fedledger.tables.checking import usable_rows
from fedledger.tables.drafting import Choices, draft_schema
from fedledger.tables.encoding import UNKNOWN, Dataset, classes_of, encode_labels
from fedledger.tables.sampling import strata_of, stratified
from fedledger.tables.table import Indices, Table

LEAST_AUDITOR_ROWS = 10
LEAST_TRAINER_ROWS = 5
_MOST_AUDITOR_ROWS = 2000
_STANDS_IN = "The schema is drafted from all the rows, in place of a dictionary that a consortium would agree on."


@dataclass(frozen=True)
class Shares[Part: (Table, Dataset)]:
    schema: Schema
    group: str | None
    verification: Part
    certification: Part
    sites: list[Part]
    notes: list[str]


def share_out(
    files: Sequence[Table],
    test: Table | None,
    choices: Choices,
    trainers: int = 4,
    alpha: float | None = None,
    seed: int = 0,
) -> Shares[Table]:
    """One file is split among `trainers`, evenly or by a Dirichlet `alpha`; several files are one trainer each."""
    schema, group, kept, notes = _drafted_and_checked([*files, *([test] if test else [])], choices)
    rows, sizes = Table.stack(kept), [(table.name, len(table)) for table in kept]
    targets = encode_labels(rows, schema.label)
    verification, certification, *sites = allot(sizes, bool(test), targets, schema.label, trainers, alpha, seed)
    return Shares(schema, group, rows.take(verification), rows.take(certification), list(map(rows.take, sites)), notes)


def allot(
    sizes: list[tuple[str, int]],
    has_test: bool,
    targets: Floats,
    label: Label,
    trainers: int,
    alpha: float | None,
    seed: int,
) -> list[Indices]:
    """The rows of the auditor's two sets, and then each trainer's. `sizes` names the files, the test file last."""
    rng, strata, files, total = (
        np.random.default_rng(seed),
        strata_of(targets, label),
        len(sizes) - has_test,
        len(targets),
    )
    file_of = np.repeat(np.arange(len(sizes)), [size for _, size in sizes])

    pool = np.flatnonzero(file_of == files) if has_test else np.arange(total)
    trainer_count = trainers if files == 1 else files
    size = len(pool) // 2 if has_test else min(max(100, len(pool) * 12 // 100), len(pool) // 5, _MOST_AUDITOR_ROWS)
    training_rows = total - (len(pool) if has_test else 2 * size)
    if size < LEAST_AUDITOR_ROWS or training_rows < LEAST_TRAINER_ROWS * trainer_count:
        raise TooLarge(
            f"Too few rows: {total} in {', '.join(name for name, _ in sizes)}. The auditor needs "
            f"{2 * LEAST_AUDITOR_ROWS} ({'in `test`' if has_test else 'two fifths of the rows at most'}), "
            f"and each of {trainer_count} trainers {LEAST_TRAINER_ROWS}."
        )
    verification = stratified(pool, strata, size, rng)
    rest = np.setdiff1d(pool, verification)
    certification = rest if has_test else stratified(rest, strata, size, rng)
    training = np.setdiff1d(np.arange(total), np.union1d(verification, certification))
    for index, name in enumerate(label.classes):
        if not all((strata[part] == index).any() for part in (verification, certification, training)):
            count = (strata == index).sum()
            raise BadTable(
                f"Class {name!r} has too few rows ({count}) for the trainers and both of the auditor's sets. "
                "Merge it with `merge`."
            )

    if files == 1:
        sites = _among(training, strata, trainers, alpha, rng)
    else:
        sites = [training[file_of[training] == index] for index in range(files)]
    for (name, _), site in zip(sizes, sites, strict=False):
        if len(site) < LEAST_TRAINER_ROWS:
            raise BadTable(
                f"Too few rows: {name} leaves its trainer {len(site)}, and a trainer needs {LEAST_TRAINER_ROWS}."
            )
    return [verification, certification, *sites]


def _drafted_and_checked(tables: list[Table], choices: Choices) -> tuple[Schema, str | None, list[Table], list[str]]:
    """Each file is checked as its trainer would check it, and also against the others."""
    notes = compare_sites(tables, choices) if len(tables) > 1 else []
    draft = draft_schema(tables, choices)
    schema, label = draft.schema, draft.schema.label
    notes = [_STANDS_IN, *draft.notes, *notes, *(compare_labels(tables, label) if label.classes else ())]
    kept = []
    for table in tables:
        table = replace(table.copy(), notes=())
        # A class too small to be named is not in the schema, and the draft has said so.
        if label.classes and (unnamed := classes_of(table.column(label.name), label) == UNKNOWN).any():
            table = table.drop_rows(
                unnamed, f"Rows of {table.name} with such a label are left out: {unnamed.sum()} in all."
            )
        kept.append(usable_rows(table, schema, draft.group))
    notes += [note for table in kept for note in table.notes]
    return schema, draft.group, kept, list(dict.fromkeys(notes))


def _among(pool: Indices, strata: Indices, count: int, alpha: float | None, rng: np.random.Generator) -> list[Indices]:
    shuffled = rng.permutation(pool)
    if alpha is None:
        return np.array_split(shuffled, count)
    # Everyone first gets the least that a trainer needs.
    reserved, rest = np.split(shuffled, [count * LEAST_TRAINER_ROWS])
    parts = [[part] for part in np.split(reserved, count)]
    for stratum in np.unique(strata[rest]):
        group = rest[strata[rest] == stratum]
        cuts = (np.cumsum(rng.dirichlet([alpha] * count))[:-1] * len(group)).astype(int)
        for own, part in zip(parts, np.split(group, cuts), strict=True):
            own.append(part)
    return [np.concatenate(own) for own in parts]
