"""A site's own result, as its home keeps it."""

from pathlib import Path

from pydantic import Field

from fedledger.protocol.findings import Evaluation
from fedledger.protocol.records import Record, parse
from fedledger.runtime.home import Home


class SiteResult(Record):
    """How a `task`'s certified model did on so many `rows` that the trainer `name` kept back.

    `federated` is its evaluation, and `alone` that of the same model trained on this site's other rows, with no noise.
    `app_metrics` is what the trainer's own ClientApp answered. `shared` says whether a summary went to the consortium.
    """

    format: int = 2
    task: int
    name: str
    rows: int = 0
    federated: Evaluation | None = None
    alone: Evaluation | None = None
    app_metrics: dict[str, float] = Field(default_factory=dict)
    shared: bool = False

    @property
    def measure(self) -> str:
        """The one of the figures by which the two models are best compared."""
        figures = self.federated.figures if self.federated else {}
        return next((name for name in ("auroc", "balanced_accuracy") if name in figures), "r2")

    def describe(self) -> str:
        """Returns it in a sentence."""
        if self.app_metrics:
            return (
                f"Its ClientApp reports {', '.join(f'{name} {value:.4g}' for name, value in self.app_metrics.items())}."
            )
        if not self.federated or not self.alone:
            return "No rows were kept back, so there is no result for this site."
        name = self.measure
        words = {"auroc": "AUROC", "r2": "R²"}.get(name, "balanced accuracy")
        return (
            f"On {self.rows} rows that this site kept back, the model's {words} is {self.federated.figures[name]}. "
            f"Trained on this site's rows alone, it is {self.alone.figures[name]}."
        )


def result_file(home: Home, task: int) -> Path:
    return home.task_directory(task) / "result.json"


def stored_result(home: Home, task: int) -> SiteResult | None:
    path = result_file(home, task)
    return parse(SiteResult, path.read_bytes(), str(path)) if path.exists() else None
