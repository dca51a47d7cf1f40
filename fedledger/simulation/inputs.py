"""What a simulation trains on: tables, or the files that a custom model loads."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fedledger.coordinator.drafting import from_code
from fedledger.models.families import FAMILIES
from fedledger.protocol.errors import BadCode, BadOption
from fedledger.protocol.records import parse
from fedledger.protocol.spec import Architecture
from fedledger.simulation.plan import Request
from fedledger.simulation.splitting import Shares, allot, share_out
from fedledger.tables.encoding import Dataset
from fedledger.tables.table import Table


@dataclass(frozen=True)
class Tables:
    files: Sequence[Table]
    test: Table | None

    def fingerprint(self) -> bytes:
        digest = hashlib.sha256()
        for column in (column for table in (*self.files, self.test) if table for column in table.columns.values()):
            digest.update(repr((column.name, column.texts.to_pylist())).encode())
            digest.update(column.plain.tobytes() + column.text_rows.tobytes())
        return digest.digest()

    def shares(self, request: Request) -> Shares[Table]:
        choices = request.choices.model_copy(update={"knots": FAMILIES.load(self.model(request).family).USES_KNOTS})
        return share_out(self.files, self.test, choices, request.trainers, request.alpha, request.seed)

    def model(self, request: Request) -> Architecture:
        hidden = {"hidden": request.hidden} if request.hidden else {}
        return parse(Architecture, {"family": request.family, **hidden}, "The model", BadOption)


class Loaded:
    def __init__(self, code: Path, classes: int, files: Sequence[Path], test: Path | None) -> None:
        from fedledger.models import user_code  # imports torch, which a simulation on tables leaves to its parties

        self.files, self._has_test, self._task = files, bool(test), from_code(code, classes)
        paths = [*files, *filter(None, [test])]
        parts = [user_code.load(code, path, self._task.data.label) for path in paths]
        if len({part.features.shape[1:] for part in parts}) > 1:
            raise BadCode(f"load() in {code} gives inputs of different shapes for these files.")
        self._rows, self._sizes = (
            Dataset.stack(parts),
            [(p.name, len(rows)) for p, rows in zip(paths, parts, strict=True)],
        )

    def fingerprint(self) -> bytes:
        digest = hashlib.sha256(repr((self._task.model.code, self._sizes)).encode())
        for tensor in self._rows.tensors().values():
            digest.update(tensor.data)
        return digest.digest()

    def shares(self, request: Request) -> Shares[Dataset]:
        rows, schema = self._rows, self._task.data
        parts = allot(
            self._sizes, self._has_test, rows.targets, schema.label, request.trainers, request.alpha, request.seed
        )
        verification, certification, *sites = map(rows.take, parts)
        return Shares(schema, None, verification, certification, sites, [])

    def model(self, request: Request) -> Architecture:
        return self._task.model
