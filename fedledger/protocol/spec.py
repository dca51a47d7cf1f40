"""What a task trains, as the owner proposes it. It is public: trainers read it before they join."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fedledger.protocol import format1
from fedledger.protocol.errors import BadFile, BadInput, require_version

FORMAT = 2
CURRENT_RULE = 1
MAX_SPEC_BYTES = 4 * 2**20
MAX_CLASSES = 200
MAX_FEATURES = 5000
MAX_BLOB_BYTES = 2**30

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

Ether = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=18)]
Seconds = Annotated[int, Field(ge=1, le=365 * 86_400)]


class Record(BaseModel):
    """Something stored as JSON or TOML. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Number(Record):
    kind: Literal["number"] = "number"
    name: str
    mean: float
    scale: float = Field(gt=0)
    fill: float
    """Stands in for a missing cell."""


class Category(Record):
    kind: Literal["category"] = "category"
    name: str
    values: tuple[str, ...] = Field(min_length=1)
    """One feature each. A missing or unknown value sets none."""


class Label(Record):
    name: str
    classes: tuple[str, ...] = Field(default=(), max_length=MAX_CLASSES)
    """None means regression."""
    merge: dict[str, tuple[str, ...]] = {}
    """For a class, the other values in the files that count as it."""
    weights: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """One for each class, if one is rare."""
    mean: float = 0
    scale: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) != len(self.classes):
            raise ValueError("a label needs two or more different classes, or none for regression")
        if len(self.weights) not in (0, len(self.classes)) or not set(self.merge) <= set(self.classes):
            raise ValueError("weights and merge must match the classes")
        return self


class Schema(Record):
    label: Label
    columns: tuple[Annotated[Number | Category, Field(discriminator="kind")], ...] = ()
    """None if the task's own code loads the data."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [column.name.casefold() for column in (self.label, *self.columns)]
        if len(set(names)) != len(names):
            raise ValueError("the label and the columns must all have different names")
        if len(self.feature_columns) > MAX_FEATURES:
            raise ValueError(
                f"the columns make {len(self.feature_columns):,} features, and the limit is {MAX_FEATURES:,}"
            )
        return self

    @property
    def feature_columns(self) -> list[str]:
        """For each feature, the column that it comes from."""
        return [c.name for c in self.columns for _ in (c.values if isinstance(c, Category) else [c.name])]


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


class RuleChoice(Record):
    """The scoring rule by which a task is judged, and by which an audit replays it."""

    version: int = CURRENT_RULE
    parameters: dict[str, int | float] = {}


class Spec(Record):
    format: int = FORMAT
    purpose: str = Field(min_length=1, max_length=10_000)
    data: Schema
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    rule: RuleChoice = RuleChoice()
    seed: int = Field(default=0, ge=0, lt=2**63)
    group: str | None = None
    """The column across whose groups the auditor compares quality."""
    initial_model: Digest | None = None
    blob_bytes: int = Field(default=0, ge=0, le=MAX_BLOB_BYTES)
    """The most that an encrypted model or update takes."""
    predecessor: int | None = None
    """The task whose model this one starts from."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.model.code) == bool(self.data.columns):
            raise ValueError("a model needs either columns, or the hash of the code that loads its rows")
        return self

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return format1.spec(stored) if format1.is_of(stored) else stored


class _Versioned(BaseModel):
    format: int = 1


R = TypeVar("R", bound=Record)


def parse(kind: type[R], content: bytes | str | dict[str, object], what: str, refusal: type[BadInput] = BadFile) -> R:
    """Read JSON or a mapping. The version is checked first, since a newer format may fail in any other way."""

    def read(model: type[BaseModel]) -> BaseModel:
        return model.model_validate(content) if isinstance(content, dict) else model.model_validate_json(content)

    try:
        if "format" in kind.model_fields:
            require_version(what, read(_Versioned).format, kind.model_fields["format"].default)  # type: ignore[attr-defined]
        record = read(kind)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise refusal(
            f"{what} is not valid: {place}{': ' * bool(place)}{first['msg'].removeprefix('Value error, ')}."
        ) from None
    assert isinstance(record, kind)
    return record
