"""Shares rows out among the auditor and the trainers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fedledger.protocol.errors import BadTable, TooLarge
from fedledger.protocol.spec import Schema
from fedledger.tables.drafting import infer_label, infer_schema
from fedledger.tables.encoding import encode_labels, labelled_rows
from fedledger.tables.sampling import Indices, strata_of, stratified
from fedledger.tables.table import Table

LEAST_AUDITOR_ROWS = 10
LEAST_TRAINER_ROWS = 5
_MOST_AUDITOR_ROWS = 2000


@dataclass(frozen=True)
class Shares:
    schema: Schema
    verification: Table
    certification: Table
    sites: list[Table]
    notes: list[str]


def share_out(
    files: Sequence[Table],
    test: Table | None,
    label_name: str,
    *,
    regression: bool = False,
    merge: Mapping[str, Sequence[str]] | None = None,
    drop: Sequence[str] = (),
    trainers: int = 4,
    alpha: float | None = None,
    seed: int = 0,
) -> Shares:
    """One file is split among `trainers`, evenly or by a Dirichlet `alpha`; several files are one trainer each."""
    rng = np.random.default_rng(seed)
    given = [*files, *([test] if test else [])]
    for table in given:
        table.column(label_name)
    label = infer_label(Table.stack(given), label_name, regression, merge or {})
    kept, notes = zip(*(labelled_rows(table, label) for table in given), strict=True)
    rows = Table.stack(kept)
    strata = strata_of(encode_labels(rows, label), label)
    file_of = np.repeat(np.arange(len(kept)), [len(table) for table in kept])

    pool = np.flatnonzero(file_of == len(files)) if test else np.arange(len(rows))
    trainer_count = trainers if len(files) == 1 else len(files)
    size = len(pool) // 2 if test else min(max(100, len(pool) * 12 // 100), len(pool) // 5, _MOST_AUDITOR_ROWS)
    training_rows = len(rows) - (len(pool) if test else 2 * size)
    if size < LEAST_AUDITOR_ROWS or training_rows < LEAST_TRAINER_ROWS * trainer_count:
        raise TooLarge(
            f"Too few rows: {len(rows)} in {rows.name}. The auditor needs {2 * LEAST_AUDITOR_ROWS} "
            f"({'in `test`' if test else 'two fifths of the rows at most'}), and each of {trainer_count} "
            f"trainers {LEAST_TRAINER_ROWS}."
        )
    verification = stratified(pool, strata, size, rng)
    rest = np.setdiff1d(pool, verification)
    certification = rest if test else stratified(rest, strata, size, rng)
    training = np.setdiff1d(np.arange(len(rows)), np.union1d(verification, certification))
    for index, name in enumerate(label.classes):
        if not all((strata[part] == index).any() for part in (verification, certification, training)):
            count = (strata == index).sum()
            raise BadTable(
                f"Class {name!r} has too few rows ({count}) for the trainers and both of the auditor's sets. "
                "Merge it with `merge`."
            )

    if len(files) == 1:
        sites = _among(training, strata, trainers, alpha, rng)
    else:
        sites = [training[file_of[training] == index] for index in range(len(files))]
    for table, site in zip(files, sites, strict=False):
        if len(site) < LEAST_TRAINER_ROWS:
            raise BadTable(
                f"Too few rows: {table.name} leaves its trainer {len(site)}, and a trainer needs {LEAST_TRAINER_ROWS}."
            )

    sample = rows.take(verification)
    schema, left_out = infer_schema(sample, infer_label(sample, label_name, regression, merge or {}), drop)
    return Shares(
        schema,
        sample,
        rows.take(certification),
        [rows.take(site) for site in sites],
        [note for part in notes for note in part] + left_out,
    )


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
