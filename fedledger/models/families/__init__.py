"""From a task's spec to its model and to a file's rows, whether the family is built in or the user's own."""

from pathlib import Path

from fedledger.models import user_code as custom
from fedledger.models.learner import Learner
from fedledger.models.networks import NetworkLearner, SvmLearner
from fedledger.protocol.spec import Spec
from fedledger.tables.encoding import Dataset, encode, labelled_rows, misfits
from fedledger.tables.reading import read_table


def build_learner(spec: Spec, code: Path | None = None, device: str = "cpu") -> Learner:
    if spec.model.family == "custom":
        return custom.custom_learner(spec, custom.require_code(spec, code), device)
    return SvmLearner(spec, device) if spec.model.family == "svm" else NetworkLearner(spec, device)


def load_rows(
    spec: Spec, path: Path, code: Path | None = None, loader: Path | None = None
) -> tuple[Dataset, list[str]]:
    """The rows, and notes on whatever in the file does not quite fit."""
    if spec.model.family == "custom":
        return custom.load(loader or custom.require_code(spec, code), path, spec.data.label), []
    table, notes = labelled_rows(read_table(path), spec.data.label)
    return encode(table, spec.data), notes + misfits(table, spec.data)
