"""What an auditor publishes about a model. It holds figures about many rows, and never a row."""

from typing import Annotated, Literal

from pydantic import Field

from fedledger.protocol.records import Digest, Record
from fedledger.protocol.units import readable

FORMAT = 2
MAX_FINDINGS_BYTES = 8 * 2**20

Outcome = Literal["passed", "failed", "unavailable", "skipped"]


class Figure(Record):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{readable(self.value)} ({readable(self.low)} to {readable(self.high)})"


class Group(Record):
    name: str
    rows: int
    figures: dict[str, Figure]


class Evaluation(Record):
    """A model's `figures` on so many `rows`, each with its `value`, `low` and `high`, overall and in `groups`."""

    rows: int
    figures: dict[str, Figure]
    constant: float
    """The quality of a constant answer."""
    robustness: float | None = None
    groups: tuple[Group, ...] = ()
    suppressed_groups: int = 0
    group_gap: float | None = None
    """The largest of the `gaps` in accuracy, balanced accuracy and R²."""
    gaps: dict[str, float] = Field(default_factory=dict)
    """For each measure that two groups have, the largest difference between groups."""
    threshold: float | None = None
    """The probability above which it answers with the second of two classes."""
    roc: tuple[tuple[float, float], ...] = ()
    """False and true positive rates."""
    calibration: tuple[tuple[float, float], ...] = ()
    """For bands of rows, the mean probability of the second class and its true share."""

    @property
    def quality(self) -> Figure:
        return self.figures.get("balanced_accuracy") or self.figures["r2"]

    @property
    def quality_name(self) -> str:
        return "R²" if "r2" in self.figures else "balanced accuracy"

    def bounded_gaps(self) -> dict[str, float | None]:
        """Returns the three gaps that a policy can bound, by their measures. None is one that was not measured."""
        rates = [self.gaps.get(name) for name in ("true_positive_rate", "false_positive_rate")]
        error = None if None in rates else max(filter(None, rates), default=0)
        has_two_classes = "sensitivity" in self.figures
        return {
            "R²" if "r2" in self.figures else "accuracy or balanced accuracy": self.group_gap,
            "the true or the false positive rate": error if has_two_classes else 0,
            "the share selected": self.gaps.get("share_selected") if has_two_classes else 0,
        }


class Calibration(Record):
    """From a model's scores as trained to log-odds. There is an offset and a threshold for each score."""

    slope: float
    offsets: tuple[float, ...]
    thresholds: tuple[float, ...]


class SiteSummary(Record):
    """A trainer's own claim about the certified model, on rows that it kept back. Nobody else can check it."""

    format: int = FORMAT
    rows: int | None = None
    """None if they are too few to say anything about."""
    figures: dict[Annotated[str, Field(max_length=64)], float] = Field(default_factory=dict, max_length=16)


class Point(Record):
    """A round's model on the verification set."""

    round: int
    quality: float
    robustness: float


class Problem(Record):
    kind: Literal["wrong", "tampered", "unavailable", "unpinned"]
    cause: str
    remedy: str
    round: int | None = None
    party: str | None = None

    def __str__(self) -> str:
        where = ", ".join(filter(None, [None if self.round is None else f"round {self.round}", self.party]))
        return f"{where}{': ' * bool(where)}{self.cause} {self.remedy}"


class Check(Record):
    number: int
    title: str
    outcome: Outcome
    detail: str = ""
    problems: tuple[Problem, ...] = ()


class Findings(Record):
    format: int = FORMAT
    evaluation: Evaluation | None = None
    curve: tuple[Point, ...] = ()
    checks: tuple[Check, ...] = ()
    checked_at: tuple[int, int] | None = None
    """In the auditor's own notes, the chain's block and time when the checks began."""
    objections: tuple[str, ...] = ()
    calibration: Calibration | None = None
    code: Digest | None = None
    """CID digest of the decision contract's code, encrypted for the task's key and for the trainers that earned it."""
    weights: Digest | None = None
    """The same of a custom model's weights."""
