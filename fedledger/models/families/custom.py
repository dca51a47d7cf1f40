"""The owner's own torch model, with the code that loads its rows. It has no decision contract."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.files import read_file
from fedledger.models.families.base import Family
from fedledger.protocol.errors import BadCode, BadOption, UnsupportedModel
from fedledger.tables.encoding import Dataset
from fedledger.tables.reading import Rows

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


def code_hash(path: Path) -> str:
    """Line ends are left out of it, since git changes them between systems."""
    return hashlib.sha256(read_file(path).replace(b"\r\n", b"\n")).hexdigest()


class Custom(Family):
    def describe(self) -> str:
        return f"the owner's own torch model, defined by the file with SHA-256 {self.spec.model.code}"

    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        from fedledger.models import user_code

        return user_code.custom_learner(self.spec, self._checked(code), device)

    def require_fit(self) -> None:
        if not self.spec.model.code:
            raise UnsupportedModel("A custom model needs the hash of its code, and no columns.")

    def load_rows(
        self, data: Rows, code: Path | None = None, loader: Path | None = None, sheet: str | None = None
    ) -> tuple[Dataset, list[str]]:
        from fedledger.models import user_code

        if not isinstance(data, str | Path):
            raise BadOption("A custom model's load() reads a file, so give its path as `data`.")
        return user_code.load(loader or self._checked(code), Path(data), self.spec.data.label), []

    def _checked(self, path: Path | None) -> Path:
        if path is None:
            raise BadCode(
                "This task trains a model of the owner's own. Get its file from the owner, read it, and pass `code`."
            )
        if (found := code_hash(path)) != (wanted := self.spec.model.code):
            raise BadCode(f"{path} has hash {found}, and the task records {wanted}. Get the right file from the owner.")
        return path
