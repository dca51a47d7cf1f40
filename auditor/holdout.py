"""The auditor's own rows: the verification set that verifiers get, and the certification set that nobody does."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.models.families import family_of
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadBlob, BadTable
from fedledger.protocol.schema import Label
from fedledger.protocol.spec import Spec
from fedledger.runtime.blobs import as_tensor
from fedledger.runtime.home import NodeConfig
from fedledger.storage import envelope
from fedledger.storage.encryption import SecretKey, decrypt
from fedledger.tables.checking import usable_rows
from fedledger.tables.encoding import Dataset, encode
from fedledger.tables.evidence import ColumnEvidence
from fedledger.tables.reading import Rows, as_table
from fedledger.tables.sampling import strata_of, stratified
from fedledger.tables.table import Indices

LEAST_ROWS = 10
MOST_VERIFICATION_ROWS = 5000

_LABEL: envelope.Label = {"kind": "certification set"}


@dataclass(frozen=True)
class Holdout:
    rows: Dataset
    groups: list[str] | None

    def take(self, rows: Indices) -> Holdout:
        return Holdout(self.rows.take(rows), self.groups and [self.groups[row] for row in rows])

    def plain(self) -> bytes:
        """With a salt, so that its hash can be the commitment to it."""
        extras = {"groups": as_tensor(json.dumps(self.groups).encode()), "salt": as_tensor(secrets.token_bytes(32))}
        return envelope.wrap(_LABEL, self.rows.tensors() | extras)

    @classmethod
    def open(cls, sealed: bytes, secret: SecretKey, commitment: bytes) -> Holdout:
        plain = decrypt(sealed, [secret])
        if hashlib.sha256(plain).digest() != commitment:
            raise BadBlob("The certification set is not the one to which the auditor committed.")
        tensors = envelope.unwrap(plain, _LABEL)
        return cls(Dataset(tensors["features"], tensors["targets"]), json.loads(tensors["groups"].tobytes()))

    def require_usable(self, label: Label, what: str) -> None:
        if len(self.rows) < LEAST_ROWS:
            raise BadTable(f"Too few rows: the {what} has {len(self.rows)}, and needs {LEAST_ROWS}.")
        if absent := [name for index, name in enumerate(label.classes) if index not in self.rows.targets]:
            raise BadTable(f"The {what} has no row of class {absent[0]!r}. It needs every class.")
        if not np.ptp(self.rows.targets):
            raise BadTable(f"The label never varies in the {what}.")


def read(spec: Spec, data: Rows, node: NodeConfig, grouped: bool = True) -> tuple[Holdout, list[str]]:
    if not (spec.group and grouped):
        rows, notes = family_of(spec).load_rows(data, node.code, node.loader, node.sheet)
        return Holdout(rows, None), notes
    table = as_table(data, node.sheet, spec.data.names)
    table.column(spec.group)
    table = usable_rows(table, spec.data, spec.group)
    codes, values = ColumnEvidence([table], spec.group, ()).categories()
    return Holdout(encode(table, spec.data), np.array([*values, "(missing)"])[codes].tolist()), list(table.notes)


def among(rows: Holdout, sets: Iterable[Weights]) -> NDArray[np.bool_]:
    """Which rows are in those sets. Of rows that are alike, only as many as one of the sets has."""
    counts: Counter[bytes] = Counter()
    for tensors in sets:
        counts |= Counter(_row_keys(tensors["features"], tensors["targets"]))
    found = np.zeros(len(rows.rows), dtype=bool)
    for at, key in enumerate(_row_keys(rows.rows.features, rows.rows.targets) if counts else ()):
        found[at] = counts[key] > 0
        counts[key] -= 1
    return found


def halves(whole: Holdout, label: Label, is_seen: NDArray[np.bool_]) -> tuple[Holdout, Holdout]:
    """The split is secret, so that nobody who knows the file can tell which rows certify. None that `is_seen` does."""
    fresh, rng = np.flatnonzero(~is_seen), np.random.default_rng(secrets.randbits(128))
    size = min(len(is_seen) // 2, MOST_VERIFICATION_ROWS)
    first = np.flatnonzero(is_seen)[:MOST_VERIFICATION_ROWS]
    if size > len(first):
        first = np.union1d(first, stratified(fresh, strata_of(whole.rows.targets, label), size - len(first), rng))
    return whole.take(first), whole.take(np.setdiff1d(fresh, first))


def _row_keys(features: NDArray[Any], targets: NDArray[Any]) -> Iterator[bytes]:
    return (
        row.astype(np.float32).tobytes() + np.float32(target).tobytes()
        for row, target in zip(features, targets, strict=True)
    )
