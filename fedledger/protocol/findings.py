"""What an auditor publishes about a model. It holds figures about many rows, and never a row."""

from typing import Literal

from fedledger.protocol.records import Digest, Record

FORMAT = 1
MAX_FINDINGS_BYTES = 8 * 2**20

Outcome = Literal["passed", "failed", "unavailable", "skipped"]


class Figure(Record):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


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

    @property
    def quality(self) -> Figure:
        return self.figures.get("balanced_accuracy") or self.figures["r2"]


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
    objections: tuple[str, ...] = ()
    code: Digest | None = None
    """CID digest of the decision contract's code, encrypted for the task's key until the owner publishes it."""
