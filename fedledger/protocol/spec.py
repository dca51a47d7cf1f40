"""What a task trains, as the owner proposes it. It is public: trainers read it before they join."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fedledger.protocol import format1
from fedledger.protocol.records import Digest, Record
from fedledger.protocol.schema import Schema

FORMAT = 2
CURRENT_RULE = 2
MAX_SPEC_BYTES = 4 * 2**20
MAX_BLOB_BYTES = 2**30


class Architecture(Record):
    family: str = Field(default="mlp", pattern="^[a-z][a-z0-9_-]{0,31}$")
    hidden: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(32,), min_length=1, max_length=16)
    centres: int = Field(default=200, ge=1, le=5000)
    code: Digest | None = None
    """SHA-256 of the file that defines a custom model. The file itself never travels over the chain or IPFS."""


class Recipe(Record):
    """Each round of local training: so many steps of SGD."""

    steps: int = Field(default=15, ge=1, le=100_000)
    batch: int = Field(default=64, ge=1, le=1_000_000)
    learning_rate: float = Field(default=0.5, gt=0)
    weight_decay: float = Field(default=0.007, ge=0)
    max_gradient: float = Field(default=1, gt=0)


class OperatingPoint(Record):
    """When a model of two classes answers with the second."""

    threshold: float | None = Field(default=None, gt=0, lt=1)
    """Above this probability."""
    sensitivity: float | None = Field(default=None, gt=0, le=1)
    """So that it finds this share of that class in the verification set."""

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if self.threshold and self.sensitivity:
            raise ValueError("give a threshold or a sensitivity, not both")
        return self


class RuleChoice(Record):
    """The scoring rule by which a task is judged, and by which an audit replays it."""

    version: int = CURRENT_RULE
    parameters: dict[str, int | float] = Field(default_factory=dict)


class Spec(Record):
    format: int = FORMAT
    purpose: str = Field(min_length=1, max_length=10_000)
    data: Schema
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    rule: RuleChoice = RuleChoice()
    operating_point: OperatingPoint = OperatingPoint()
    seed: int = Field(default=0, ge=0, lt=2**63)
    group: str | None = None
    """The column across whose groups the auditor compares quality."""
    initial_model: Digest | None = None
    untrained_sketch: float | None = None
    """`aggregation.sketch` of the untrained model, which every party builds for itself."""
    blob_bytes: int = Field(default=0, ge=0, le=MAX_BLOB_BYTES)
    """The most that an encrypted model or update takes."""
    predecessor: int | None = None
    """The task whose model this one starts from."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.model.code) == bool(self.data.columns):
            raise ValueError("a model needs either columns, or the hash of the code that loads its rows")
        if self.operating_point != OperatingPoint() and len(self.data.label.classes) != 2:
            raise ValueError("a threshold or a sensitivity needs a label of two classes")
        return self

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return format1.spec(stored) if format1.is_of(stored) else stored
